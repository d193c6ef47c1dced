"""The page, in real Chromium."""

import re
import shutil

import pytest
from playwright.sync_api import Error, expect, sync_playwright

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def browser():
    installed = next(
        filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
    )
    with sync_playwright() as playwright:
        try:
            browser = playwright.chromium.launch(executable_path=installed, args=QUIET)
        except Error:
            if installed:
                raise
            pytest.skip("Chromium is not installed")
        yield browser
        browser.close()


@pytest.fixture
def page(browser, url):
    """It must raise no error, open no dialog, and call on no other server."""
    page, troubles = browser.new_page(), []
    page.on("pageerror", troubles.append)
    page.on("dialog", troubles.append)
    page.on("console", lambda line: "Content Security" in line.text and troubles.append(line.text))
    page.on(
        "request", lambda sent: sent.url.startswith("http://127.0.0.1:") or troubles.append(sent)
    )
    page.goto(url)
    yield page
    page.close()
    assert not troubles


def view(page, title):
    page.get_by_role("tab", name=title).click()
    return page.get_by_role("tabpanel")


def test_writing_by_keyboard(page):
    editor, cards = page.get_by_label("Your text"), page.locator("#write .card")
    expect(editor).to_be_focused()
    expect(cards).to_have_count(2)
    page.keyboard.type("The stu")
    for text in ("The students ", "The students opened ", "The students opened their "):
        page.keyboard.press("Tab")
        expect(editor).to_have_value(text)
    expect(cards.first.locator(".bar").nth(1)).to_contain_text("exams")
    page.keyboard.press("Alt+ArrowDown")
    page.keyboard.press("Tab")
    expect(editor).to_have_value("The students opened their exams ")
    page.keyboard.press("Tab")
    expect(editor).to_have_value("The students opened their exams. ")
    page.keyboard.press("Escape")
    page.keyboard.press("Tab")
    expect(page.get_by_label("Temperature")).to_be_focused()


def test_tab_leaves_a_selection_and_the_inside_of_a_word_alone(page):
    editor = page.get_by_label("Your text")
    editor.fill("The students")
    for key in ("ArrowLeft", "Control+a"):
        with page.expect_response("**/suggest"):
            page.keyboard.press(key)
        page.keyboard.press("Tab")
        page.wait_for_timeout(100)
        expect(editor).to_have_value("The students")


def test_generating_side_by_side(page):
    page.get_by_label("Temperature").fill("0")
    page.get_by_label("Your text").fill("The students")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".added").first).to_have_text(" opened their books, and read.")
    expect(page.locator(".added").last).not_to_be_empty()
    page.get_by_role("button", name="Use this").first.click()
    expect(page.get_by_label("Your text")).to_have_value(
        "The students opened their books, and read."
    )


def test_generated_text_is_not_shown_under_another_model(page):
    card = page.locator("#write .card").first
    page.get_by_role("button", name="Continue").click()
    expect(card.locator(".written")).to_be_visible()
    card.get_by_role("combobox").select_option("chars")
    expect(card.locator(".written")).to_be_hidden()


def test_a_suggestion_that_failed_is_asked_for_again(page):
    def fail_for_the_left_model(route):
        if route.request.post_data_json["model"] == "words":
            route.abort()
        else:
            route.continue_()

    editor = page.get_by_label("Your text")
    expect(page.locator(".bar").first).to_be_visible()
    page.route("**/suggest", fail_for_the_left_model)
    editor.fill("The stu")
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    page.unroute("**/suggest")
    page.keyboard.press("Tab")
    expect(editor).to_have_value("The students ")


def test_a_chinese_input_method(page):
    editor, input_method, asked = (
        page.get_by_label("Your text"),
        page.context.new_cdp_session(page),
        [],
    )
    expect(page.locator(".bar").first).to_be_visible()
    page.on("request", lambda sent: asked.append(sent.post_data_json["text"]))
    for typed in ("w", "wo", "women"):
        input_method.send(
            "Input.imeSetComposition",
            {"text": typed, "selectionStart": len(typed), "selectionEnd": len(typed)},
        )
    editor.dispatch_event("keydown", {"key": "Tab", "isComposing": True})
    input_method.send("Input.insertText", {"text": "我们"})
    expect(page.locator(".bar").first).to_contain_text("喜欢")
    assert set(asked) == {"我们"}
    page.keyboard.press("Tab")
    expect(editor).to_have_value("我们喜欢")


def test_reading(page):
    panel = view(page, "Read")
    panel.get_by_role("textbox").fill("The students opened their zebra")
    tokens, details = panel.locator(".token"), panel.locator(".details")
    expect(tokens).to_have_text(["The", "students", "opened", "their", "zebra", "↵"])
    shades = tokens.evaluate_all("all => all.map(one => +one.style.getPropertyValue('--share'))")
    assert shades[4] > 3 * shades[2]
    tokens.nth(4).hover()
    expect(details).to_contain_text(re.compile("zebra.*unknown word.*books.*exams"))
    for key in ("Tab", "ArrowRight"):
        page.keyboard.press(key)
    expect(details.get_by_role("heading")).to_have_text("students")
    expect(details).not_to_contain_text("These are scores")
    panel.get_by_role("combobox").select_option("scores")
    expect(panel.locator("output")).to_have_text("6 tokens")
    tokens.first.hover()
    expect(details).to_contain_text("These are scores")


def test_words(page):
    panel = view(page, "Words")
    expect(panel.locator("circle").first).to_be_visible()
    for label, word in {"Words": "king", "Minus": "man", "Plus": "queen"}.items():
        panel.get_by_role("textbox", name=label).fill(word)
    page.keyboard.press("Enter")
    expect(panel.get_by_role("heading")).to_have_text("Nearest to king − man + queen")
    expect(panel.locator(".given text").first).to_have_text("king")
    nearest = panel.locator(".bar bdi").first.text_content()
    panel.locator(".bar").first.click()
    expect(panel.get_by_role("heading")).to_have_text(f"Nearest to {nearest}")
    panel.get_by_role("textbox", name="Words").fill("kingg")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("Did you mean 'king'")


def test_translating_and_the_model_view(page):
    panel = view(page, "Translate")
    panel.get_by_role("textbox").fill("a b c")
    expect(panel.locator(".bar bdi").first).to_have_text("C B A")
    expect(panel.locator("th[scope=row]")).to_have_text(["C", "B", "A", "↵"])
    expect(panel.locator("tbody td")).to_have_count(16)
    page.get_by_role("tab", name="Translate").press("ArrowRight")
    panel.get_by_role("combobox").select_option("lstm")
    expect(panel.locator("polyline")).to_have_count(2)
    expect(panel.locator("dl")).to_contain_text("hidden32")


def test_text_stays_text(page, markup):
    page.get_by_role("tabpanel").get_by_role("combobox").first.select_option("<b>odd")
    page.get_by_label("Your text").fill("the <im")
    expect(page.locator(".bar").first).to_contain_text(markup)
    panel = view(page, "Read")
    panel.get_by_role("textbox").fill("<script>alert(1)</script> $x$")
    expect(panel.locator(".passage")).to_have_text("<script>alert(1)</script> $x$↵")
    view(page, "Words").get_by_role("textbox", name="Words").fill(markup)
    page.keyboard.press("Enter")
    expect(page.locator(".given")).to_contain_text(markup)
    expect(page.locator("main img, main script, main b")).to_have_count(0)


def test_a_narrow_screen_in_light_and_dark(page):
    page.set_viewport_size({"width": 320, "height": 640})
    for title in ("Write", "Read", "Words", "Translate", "Model"):
        panel = view(page, title)
        if panel.locator("textarea").count():
            panel.locator("textarea").fill("a b c d " * 8 + "x" * 70)
        expect(panel.locator(".card").first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= 320, title
    for scheme, colour in {"light": "rgb(247, 246, 243)", "dark": "rgb(22, 23, 26)"}.items():
        page.emulate_media(color_scheme=scheme)
        expect(page.locator("body")).to_have_css("background-color", colour)


def test_only_fitting_views_appear_and_a_token_is_asked_for(page, serving):
    with serving("vectors.nw", "--token", "open-sesame") as (url, _):
        page.goto(url)
        for token, tabs in {"wrong": [], "open-sesame": ["Words", "Model"]}.items():
            page.get_by_label("its token").fill(token)
            page.keyboard.press("Enter")
            expect(page.get_by_role("tab")).to_have_text(tabs)
        expect(page.locator("circle").first).to_be_visible()
    page.get_by_role("button", name="Find").click()
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
