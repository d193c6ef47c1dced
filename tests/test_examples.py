import json
import subprocess
import sys
from pathlib import Path

import pytest

MAKE_PAIRS = Path(__file__).parents[1] / "examples" / "make_pairs.py"


def make_pairs(*arguments):
    return subprocess.run([sys.executable, MAKE_PAIRS, *arguments], capture_output=True, text=True)


@pytest.mark.parametrize(
    ("task", "line", "pair"),
    [
        ("dialogue", "Hi . __eou__ Hello . __eou__", ("Hi .", "Hello .")),
        ("parsing", "(2 (1 (1 No) (2 one)) (2 goes))", ("No one goes", "( ( No one ) goes )")),
    ],
)
def test_making_pairs(write, task, line, pair):
    record = json.loads(make_pairs(task, write("in.txt", line)).stdout)
    assert (record["source"], record["target"]) == pair


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["code", "dev"], "invalid choice"), (["parsing", "absent.txt"], "cannot read absent.txt")],
)
def test_a_mistake_gets_no_traceback(arguments, message):
    result = make_pairs(*arguments)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr
