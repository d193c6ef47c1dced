import os
import subprocess
import sys
from pathlib import Path

import pytest

import nextword

ROOT = Path(__file__).parents[2]


def python(*arguments, cwd, **environment):
    return subprocess.run(
        [sys.executable, *arguments],
        cwd=cwd,
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )


def test_the_kernels_stay_in_bounds(tmp_path):
    """The tests of the kernels' users again, compiled with bounds checks."""
    tests = [
        "tests",
        "--ignore=tests/cli",
        "--ignore=tests/neural",
        "--ignore=tests/records",
        "--ignore",
        __file__,
        "-m",
        "not slow",
    ]
    # Compiling takes most of this test's time, so it optimises little.
    checked = {"NUMBA_BOUNDSCHECK": "1", "NUMBA_OPT": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    result = python("-m", "pytest", "-xq", "-p", "no:cacheprovider", *tests, cwd=ROOT, **checked)
    assert result.returncode == 0, result.stdout


PART = """import numpy as np
from nextword.jit.kernels import helper
NUMBER, PAIR, TABLE = {0}, (0, {0}), np.array([{0}])
@helper
def value(): return {0}
@helper
def with_default(number={0}): return number
def _make(number): return helper(lambda: number)
enclosed = _make({0})
alias = [None, np.floor, np.ceil][{0}]
"""
USES = [
    "part.value()",
    "part.NUMBER",
    "PAIR[1]",
    "TABLE[0]",
    "with_default()",
    "enclosed()",
    "int(alias(1.5))",
    "(lambda: value())()",
]


@pytest.fixture
def run(tmp_path):
    def run():
        result = python("-B", "whole.py", cwd=tmp_path, NUMBA_CACHE_DIR=str(tmp_path / "cache"))
        return result.stdout.strip(), "Compiling" in result.stderr

    return run


def test_the_cache_notices_changes_in_other_files(write, tmp_path, run):
    helper = "from nextword.jit.kernels import helper\n@helper\ndef value(): return {}\n"
    write("part.py", helper.format(1))
    write(
        "whole.py",
        "from nextword.jit.kernels import kernel\nfrom part import value\n"
        "print(kernel(lambda: value())())\n",
    )
    assert [run(), run()] == [("1", True), ("1", False)]
    write("part.py", helper.format(2))
    assert run() == ("2", True)
    for entry in (tmp_path / "cache").rglob("*.nb?"):
        entry.write_bytes(b"damaged")
    assert [run(), run()] == [("2", True), ("2", False)]


def test_the_cache_notices_every_way_to_reach_another_file(write, run):
    head = "from nextword.jit.kernels import kernel\nimport part\nfrom part import *\n"
    write("whole.py", head + "".join(f"print(kernel(lambda: {use})())\n" for use in USES))
    for number in (1, 2):
        write("part.py", PART.format(number))
        expected = "\n".join([str(number)] * len(USES))
        assert [run(), run()] == [(expected, True), (expected, False)]


def test_without_numbas_private_interfaces(tmp_path):
    """They are hidden while nextword looks for them, since Numba itself still needs them."""
    script = """if True:
        import pkgutil
        real = pkgutil.resolve_name
        pkgutil.resolve_name = lambda name: real(name + "_gone" * name.startswith("numba"))
        import nextword
        from nextword.jit.kernels import _FLAGS
        from nextword.text.tokens import _pack
        print("_nrt" in _FLAGS, nextword.train_ngram(lines=["a b"], order=1).log_prob("a b"))
        print(len(_pack.stats.cache_hits), type(_pack._cache).__name__)
    """
    cache = {"NUMBA_CACHE_DIR": str(tmp_path)}
    first, second = (python("-c", script, cwd=tmp_path, **cache).stdout.split() for _ in range(2))
    expected = ["False", str(nextword.train_ngram(lines=["a b"], order=1).log_prob("a b"))]
    assert first == [*expected, "0", "FunctionCache"]
    assert second == [*expected, "1", "FunctionCache"]
