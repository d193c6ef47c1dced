"""The manual's examples run, in order, on a small corpus."""

import re
import shlex
from pathlib import Path

import pytest

from nextword.cli.main import run
from nextword.demo import tour

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
TUTORIALS = ROOT / "docs/tutorial.md", ROOT / "docs/tutorial.zh.md"
TEXT = "today the students opened their books\nthe king and the woman met a man\n" * 40

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


def code_blocks(page):
    return re.findall(r"```\w+\n(.+?)```", page.read_text("utf-8"), re.DOTALL)


def test_both_tutorials_have_the_same_commands():
    assert code_blocks(TUTORIALS[0]) == code_blocks(TUTORIALS[1])


def test_the_tutorial_prints_what_it_says(tmp_path, monkeypatch, capsys):
    """The words must match. The figures depend on Python's version, so they may differ a little."""
    pytest.importorskip("torch")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("nextword.cli.main.show_progress", lambda: None)
    monkeypatch.setattr(tour, "find_spec", lambda name: None)
    steps = r'^\$ (?:echo "(.*)" \| )?nextword (.+)\n((?:[^$].*\n)*)'
    sessions = "".join(block for block in code_blocks(TUTORIALS[0]) if block.startswith("$"))
    for piped, line, quoted in re.findall(steps, sessions, re.MULTILINE):
        if "python-docs" in line:  # No output is quoted for the networks trained on it.
            line = re.sub(r"--epochs \d+", "--epochs 1", line)
        (tmp_path / "piped").write_text(piped)
        assert (
            run(
                shlex.split(line)
                + ["piped"] * bool(piped)
                + ["--threads=1"] * ("train vectors" in line)
            )
            == 0
        )
        shown, printed = quoted.partition("\n")[0].split(), capsys.readouterr().out.split()
        for wanted, found in zip(shown, printed[: len(shown)], strict=True):
            if re.fullmatch(r"\d\.\d+", wanted):
                assert float(found) == pytest.approx(float(wanted), abs=0.15), line
            else:
                assert found == wanted, line


@pytest.mark.parametrize("page", sorted({*PAGES} - {*TUTORIALS}), ids=lambda page: page.name)
def test_examples(page, write, tmp_path, monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("nextword.cli.main.show_progress", lambda: None)
    for name in ("corpus.txt", "more.txt", "test.txt", "valid.txt", "lines.txt", "wiki.txt"):
        write(name, TEXT)
    for name in ("train.de", "train.en", "test.de", "test.en", "articles.txt", "titles.txt"):
        write(name, TEXT)
    for name in ("val.de", "val.en", "more.de", "more.en"):
        write(name, TEXT)
    write("语料.txt", "今天学生们打开了书。\n我们喜欢学习语言。\n" * 40)
    write("pairs.csv", "english,german\nA dog.,Ein Hund.\n")
    write("pairs.jsonl", '{"source": "One.", "target": "def one():\\n    return 1"}\n')
    write("pages.jsonl", '{"text": "the king"}\n')
    write("reviews.csv", "text,label\n" + "a fine film,good\na dull film,bad\n" * 5)
    for part in ("dev", "test"):
        write(f"{part}.nbest", "a\t1\t-1\tthe kin\na\t2\t-2\tthe king\n")
        write(f"{part}.refs", "a the king\n")
    write("trees.txt", "(0 (1 not) (2 good))\n(2 (1 so) (2 good))\n" * 5)
    write("questions-words.txt", ": royal\nman king woman books\n")
    assert run(["train", "ngram", "corpus.txt", "-o", "model.nw"]) == 0

    content = page.read_text("utf-8")
    for line in re.findall(r"^\$ nextword (.+)", content, re.MULTILINE):
        assert run(shlex.split(re.sub(r"--(time|epochs) \w+", "--epochs 1", line))) == 0, line
    for code in re.findall(r"```python\n(.+?)```", content, re.DOTALL):
        exec(code, {})
