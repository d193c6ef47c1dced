"""Editors and `help()` show the real keywords of every public function."""

import inspect
import pydoc
import runpy
import subprocess
import sys
import typing
from pathlib import Path

import pytest

import nextword
from nextword.core.extras import public_modules

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[1]


def public_functions():
    for name in public_modules():
        value = getattr(nextword, name)
        members = inspect.getmembers(value, inspect.isfunction) if inspect.isclass(value) else []
        yield from (each for name, each in members if name == "__init__" or name[0] != "_")
        yield from [value] * inspect.isfunction(value)


def test_the_generated_file_is_up_to_date():
    tool = runpy.run_path(str(ROOT / "tools" / "keywords.py"))
    assert tool["generated"]() == tool["OUTPUT"].read_text("utf-8"), "Run: make keywords"


def test_help_and_editors_show_the_same_keywords():
    functions = [each for each in public_functions() if each.__module__.startswith("nextword")]
    for function in functions:
        signature = inspect.signature(function)
        assert all(each.kind != each.VAR_KEYWORD for each in signature.parameters.values()), (
            function
        )
        if annotation := function.__annotations__.get("options"):
            assert signature.return_annotation is not typing.Any, function
            (keywords,) = typing.get_args(annotation)
            shown = signature.parameters.keys() - function.__annotations__.keys() - {"self"}
            assert shown == keywords.__annotations__.keys(), function
    assert len(functions) > 100
    text = pydoc.plain(pydoc.render_doc(nextword.train_ngram))
    assert "order: int = 5" in text
    assert "order: The longest n-gram." in text


def test_a_type_checker_knows_the_keywords_and_the_results(write):
    script = write(
        "script.py",
        "import nextword\n"
        "model = nextword.train_ngram('a.txt', order=3, vocab=['a'], prune=[0, 1])\n"
        "model.generate('a', seed=1).upper()\n"
        "nextword.load('a.nw', nextword.WordVectors).most_similar('a')\n"
        "nextword.train_ngram('a.txt', oder=3)\n",
    )
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", script]
    report = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    (error,) = (line for line in report.splitlines() if ": error:" in line)
    assert 'script.py:5: error: Unexpected keyword argument "oder"' in error
