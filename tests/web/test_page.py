"""The page, in real Chromium and Firefox."""

import re
import shutil

import pytest
from playwright.sync_api import Error, expect, sync_playwright

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
PROGRAMS = {"chromium": ["chromium", "chromium-browser", "google-chrome"], "firefox": ["firefox"]}
only_chromium = pytest.mark.parametrize("browser", ["chromium"], indirect=True)


@pytest.fixture(scope="module", params=PROGRAMS)
def browser(request):
    name = request.param
    installed = next(filter(None, map(shutil.which, PROGRAMS[name])), None)
    own = {"args": QUIET} if name == "chromium" else {"channel": installed and "moz-firefox"}
    with sync_playwright() as playwright:
        try:
            browser = playwright[name].launch(executable_path=installed, **own)
        except Error:
            if installed:
                raise
            pytest.skip(f"{name} is not installed")
        yield browser
        browser.close()


@pytest.fixture
def page(browser, url):
    """It must raise no error, open no dialog, and call on no other server."""
    page, troubles = browser.new_page(), []
    page.on("pageerror", lambda error: troubles.append(error))
    page.on("dialog", lambda dialog: troubles.append(dialog))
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


def put(page, marked):
    """Fill the editor. One bar marks the caret, and two a selection."""
    editor = page.get_by_label("Your text")
    editor.fill(marked.replace("|", ""))
    ends = [marked.index("|"), marked.rindex("|") - marked.count("|") + 1]
    editor.evaluate("(field, ends) => field.setSelectionRange(...ends)", ends)
    return editor


def test_suggestions_are_spaced_as_a_person_would(page):
    for marked, typed, result in [
        ("The stu|", ".", "The students."),
        ("The stu|", " read", "The students read"),
        ("The stu|", "read", "The students read"),
        ("The stu| opened", "", "The students opened"),
        ("The stu| opened", ",", "The students, opened"),
        ("The stu| opened", "all", "The students all opened"),
        ("The stu| opened", " all", "The students all opened"),
        ("The stu|. He", "read", "The students read. He"),
        ("The stu|\nHe", "read", "The students read\nHe"),
        ('"The stu|', '"', '"The students"'),
        ('"The stu|" read', "", '"The students" read'),
        ("The stu|. He", "", "The students. He"),
        ("The stu|pid opened", "", "The students opened"),
        ("The |opened", "", "The students opened"),
        ("The |teachers| opened", "", "The students opened"),
        ("The students opened their exams |He", "", "The students opened their exams. He"),
        ("The stu|", "年", "The students年"),
        ("|The two words|", "", "The two words"),
    ]:
        editor = put(page, marked)
        page.keyboard.press("Tab")
        expect(page.locator(".suggestions[data-stale]")).to_have_count(0)
        page.keyboard.type(typed)
        expect(editor).to_have_value(result)


def test_tab_goes_on_at_the_end_of_an_earlier_line(page):
    editor = put(page, "The stu|\nHe")
    for text in ("The students \nHe", "The students opened \nHe"):
        page.keyboard.press("Tab")
        expect(editor).to_have_value(text)


def test_a_full_stop_can_be_undone_and_accepted_again(page):
    editor = put(page, "The students opened their exams |")
    for key, ending in [("Tab", "exams. "), ("Control+z", "exams "), ("Tab", "exams. ")]:
        page.keyboard.press(key)
        expect(editor).to_have_value(f"The students opened their {ending}")


def test_tab_counts_though_one_types_on_before_the_answer(page):
    slow = """() => { const quick = fetch, gate = new Promise((open) => (window.answer = open));
        window.fetch = async (...inputs) => (await gate, quick(...inputs)); }"""
    expect(page.locator(".bar").first).to_be_visible()
    page.evaluate(slow)
    editor = put(page, "The stu|")
    page.keyboard.press("Tab")
    page.keyboard.type("read")
    page.evaluate("answer()")
    expect(editor).to_have_value("The students read")


def test_generated_text_is_spaced_and_marked_if_cut_short(page):
    event = 'data: {"choices": [{"text": " opened", "finish_reason": null}]}\n\n'
    page.route("**/completions", lambda route: route.fulfill(body=event))
    editor = put(page, "The students|them")
    top = editor.bounding_box()["y"]
    page.keyboard.press("Control+Enter")
    expect(page.locator(".written").first).to_contain_text("cut short")
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    assert editor.bounding_box()["y"] == top
    page.get_by_role("button", name="Use this").first.click()
    expect(editor).to_have_value("The students opened them")


def test_a_reload_keeps_the_work_and_back_goes_to_the_last_view(page):
    page.get_by_label("Your text").fill("The king")
    panel = view(page, "Read")
    panel.get_by_role("textbox").fill("a man")
    panel.get_by_role("combobox").select_option("chars")
    page.reload()
    expect(panel.locator(".token")).to_have_count(6)
    page.evaluate("history.back()")
    expect(page.get_by_label("Your text")).to_be_visible()
    expect(page.get_by_label("Your text")).to_have_value("The king")


def test_the_focus_follows_back_to_its_tab(page):
    view(page, "Model")
    page.evaluate("history.back()")
    expect(page.get_by_role("tab", name="Write")).to_be_focused()


def test_errors_and_warnings_stay_in_their_view(page):
    panel = view(page, "Read")
    panel.get_by_role("textbox").fill("Ganz andere Sprache hier " * 30)
    expect(panel.get_by_role("alert")).to_contain_text("unknown")
    expect(panel.locator("output")).to_have_text(re.compile(r"120 unknown, \S+ bits per byte$"))
    panel.get_by_role("textbox").fill("a" * 10_001)
    expect(panel.get_by_role("alert")).to_contain_text("The text has 10,001 characters")
    expect(panel.locator(".columns")).to_have_attribute("data-stale", "failed")
    view(page, "Model")
    expect(page.get_by_role("alert")).to_have_count(0)


def test_generating_side_by_side(page):
    for key in ("Control+a", "0"):
        page.get_by_label("Temperature").press(key)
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


def test_the_page_recovers_when_the_server_is_back(page):
    editor = page.get_by_label("Your text")
    expect(page.locator(".bar").first).to_be_visible()
    page.route("**/suggest", lambda route: route.abort())
    editor.fill("The stu")
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    page.unroute("**/suggest")
    expect(page.get_by_role("alert")).to_have_count(0)
    page.keyboard.press("Tab")
    expect(editor).to_have_value("The students ")


@only_chromium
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
    editor.fill("The stu")
    page.keyboard.press("Tab")
    expect(editor).to_have_value("The students ")
    input_method.send(
        "Input.imeSetComposition", {"text": "h", "selectionStart": 1, "selectionEnd": 1}
    )
    input_method.send("Input.insertText", {"text": "好"})
    expect(editor).to_have_value("The students好")


@only_chromium
def test_touch(browser, url):
    phone = {"viewport": {"width": 390, "height": 800}, "has_touch": True, "is_mobile": True}
    with browser.new_page(**phone) as page:
        page.goto(url)
        editor = put(page, "The stu|")
        tabs = page.get_by_role("tab")
        assert tabs.first.bounding_box()["y"] == tabs.last.bounding_box()["y"]
        page.locator(".suggestions:not([data-stale]) .bar").first.tap()
        expect(editor).to_have_value("The students ")
        panel = view(page, "Translate")
        panel.get_by_role("textbox").fill("a b c d " * 4)
        panel.locator("tbody tr").first.locator("td").last.tap()
        expect(panel.locator(".readout")).to_contain_text(re.compile("←.*%"))
        assert panel.locator(".attention").evaluate("grid => grid.scrollLeft") > 0
        expect(panel.locator("th[scope=row]").first).to_be_in_viewport(ratio=0.9)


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
    tokens.nth(2).click()
    tokens.nth(4).hover()
    expect(details.get_by_role("heading")).to_have_text("opened")
    panel.get_by_role("combobox").select_option("scores")
    expect(panel.locator("output")).to_have_text("6 tokens, 1 unknown")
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
    page.get_by_role("alert").get_by_role("button", name="king").click()
    expect(panel.get_by_role("heading")).to_have_text("Nearest to king")
    for typed, meant in {
        "king - man+queen": "king − man + queen",
        "queen \N{EN DASH} man + king =": "queen − man + king",
        "king－a＋queen": "king − a + queen",
        "king -": "king",
        "a, the、man": "a + the + man",
    }.items():
        panel.get_by_role("textbox", name="Words").fill(typed)
        page.keyboard.press("Enter")
        expect(panel.get_by_role("heading")).to_have_text(f"Nearest to {meant}")


def test_the_map_keeps_every_given_word_at_any_width(page):
    words = ["The", "students", "opened", "their", "and", "king", "the", "queen", "met", "a", "man"]
    panel = view(page, "Words")
    panel.get_by_role("textbox", name="Words").fill(" ".join(words))
    page.keyboard.press("Enter")
    page.set_viewport_size({"width": 320, "height": 640})
    expect(panel.locator(".map svg")).to_have_attribute("viewBox", re.compile(r"0 0 2\d\d "))
    expect(panel.locator(".given text")).to_have_text(words)


def test_classifying(page):
    panel = view(page, "Classify")
    panel.get_by_role("textbox").fill("not good")
    expect(panel.locator(".phrase")).to_have_text(["not1", "good2", "0"])
    panel.get_by_role("combobox").select_option("labels")
    panel.get_by_role("textbox").fill("so dull")
    expect(panel.locator(".reasons")).to_contain_text("What spoke for dulldull")


def test_translating_and_the_model_view(page):
    panel = view(page, "Translate")
    panel.get_by_role("textbox").fill("a b c")
    expect(panel.locator(".bar bdi").first).to_have_text("C B A")
    expect(panel.locator("th[scope=row]")).to_have_text(["C", "B", "A", "↵"])
    expect(panel.locator("tbody td")).to_have_count(16)
    panel.get_by_role("button", name="Copy").click()
    expect(panel.get_by_role("button", name="Copied")).to_be_visible()
    panel.get_by_label("Beam").fill("99")
    panel.get_by_role("textbox").fill("a b")
    expect(panel.get_by_role("alert")).to_have_text("Beam must be a whole number from 1 to 16.")
    expect(panel.get_by_role("textbox")).to_be_focused()
    page.get_by_role("tab", name="Translate").press("End")
    panel.get_by_role("combobox").select_option("lstm")
    expect(panel.locator("polyline")).to_have_count(2)
    expect(panel.locator("dl")).to_contain_text(["hidden size32", "learning rate"])
    expect(panel.get_by_text("steps unrolled")).to_be_visible()
    panel.get_by_role("combobox").select_option("words")
    expect(panel.locator("dd:empty")).to_have_count(0)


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


def test_a_narrow_screen(page):
    page.set_viewport_size({"width": 320, "height": 640})
    for title in ("Write", "Read", "Words", "Translate", "Classify", "Model"):
        panel = view(page, title)
        if panel.locator("textarea").count():
            panel.locator("textarea").fill("a b c d " * 8 + "x" * 70)
        expect(panel.locator(".card").first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= 320, title


@only_chromium
def test_light_and_dark(page):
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
