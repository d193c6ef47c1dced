"""Ctrl-C and broken libraries, while the command is still importing."""

import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SCRIPT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["scripts"]
STARTS = {
    "script": f"pkgutil.resolve_name({SCRIPT['nextword']!r})()",
    "module": "runpy.run_module('nextword', run_name='__main__')",
}
PROGRAM = """
import pkgutil, runpy, signal, sys, time

def press():
    signal.raise_signal(signal.SIGINT)

def swallow():
    try:
        press()
    except BaseException:
        pass

def hang():
    press()
    while True:
        time.sleep(0.01)

def fail():
    raise ImportError("libtorch_cpu.so: failed to map segment from shared object")

class Destructor:
    __del__ = staticmethod(press)

def destroy():
    import nextword.cli.main
    nextword.cli.main.show_progress = Destructor

class Finder:
    def find_spec(name, *_):
        if name == {module!r}:
            sys.meta_path.remove(Finder)
            {action}()

sys.meta_path.insert(0, Finder)
{start}
"""


def run(start, module=None, action="press"):
    code = PROGRAM.format(start=start, module=module, action=action)
    model = ROOT / "tests" / "fixtures" / "version2" / "ngram.nw"
    result = subprocess.run(
        [sys.executable, "-c", code, "info", model], capture_output=True, text=True, timeout=60
    )
    return result.returncode, result.stdout, result.stderr


@pytest.mark.parametrize("module", ["nextword.core", "cyclopts", "numpy"])
@pytest.mark.parametrize("start", STARTS.values(), ids=STARTS)
def test_an_interrupt_during_an_import(start, module):
    assert run(start, module) == (130, "", "nextword: Interrupted.\n")


@pytest.mark.parametrize("action", ["swallow", "hang"])
def test_an_import_cannot_lose_an_interrupt(action):
    assert run(STARTS["script"], "cyclopts", action) == (130, "", "nextword: Interrupted.\n")


def test_a_destructor_cannot_lose_an_interrupt():
    status, _, notes = run(f"destroy(); {STARTS['script']}")
    assert (status, notes) == (130, "nextword: Interrupted.\n")


def test_a_library_that_does_not_fit_in_memory():
    status, _, notes = run(STARTS["script"], "numpy", "fail")
    assert (status, len(notes.splitlines())) == (1, 1)
    assert "libtorch_cpu.so" in notes


def test_nothing_is_imported_before_the_handler():
    code = (
        "import sys; before = set(sys.modules); import nextword.__main__;"
        "assert sys.modules.keys() - before == {'nextword', 'nextword.__main__'}"
    )
    subprocess.run([sys.executable, "-S", "-c", code], cwd=ROOT / "src", check=True)
