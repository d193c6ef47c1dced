import os
import subprocess
import sys
from pathlib import Path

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
        "--ignore",
        __file__,
        "-m",
        "not slow",
    ]
    checked = {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    result = python("-m", "pytest", "-xq", "-p", "no:cacheprovider", *tests, cwd=ROOT, **checked)
    assert result.returncode == 0, result.stdout


def test_the_cache_notices_changes_in_other_files(write, tmp_path):
    helper = "from nextword.core.kernels import helper\n@helper\ndef value(): return {}\n"
    write("part.py", helper.format(1))
    write(
        "whole.py",
        "from nextword.core.kernels import kernel\nfrom part import value\n"
        "print(kernel(lambda: value())())\n",
    )

    def run():
        result = python("-B", "whole.py", cwd=tmp_path, NUMBA_CACHE_DIR=str(tmp_path / "cache"))
        return result.stdout.strip(), "Compiling" in result.stderr

    assert [run(), run()] == [("1", True), ("1", False)]
    write("part.py", helper.format(2))
    assert run() == ("2", True)
    for entry in (tmp_path / "cache").rglob("*.nb?"):
        entry.write_bytes(b"damaged")
    assert [run(), run()] == [("2", True), ("2", False)]
