"""Write pairs for `nextword train seq2seq`, as JSON Lines, for tasks other than translation.

python examples/make_pairs.py dialogue FILE > pairs.jsonl
python examples/make_pairs.py parsing FILE > pairs.jsonl
python examples/make_pairs.py code train|test > pairs.jsonl
"""

import argparse
import ast
import json
import re
import sysconfig
import zlib
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

MOST_LINES, TEST_EVERY = 6, 10
LEFT_OUT = {"site-packages", "dist-packages", "test", "tests", "idle_test", "encodings"}


def dialogue(path: str) -> Iterator[tuple[str, str]]:
    """Pair each turn with its reply, from a file in DailyDialog's format."""
    for line in Path(path).read_text("utf-8").splitlines():
        yield from pairwise(turn.strip() for turn in line.split("__eou__")[:-1])


def parsing(path: str) -> Iterator[tuple[str, str]]:
    """Pair each sentence in a file of trees with a copy that has brackets around each phrase."""
    for tree in Path(path).read_text("utf-8").splitlines():
        phrases = re.sub(r"\(\S+ ", "( ", re.sub(r"\(\S+ ([^()]+)\)", r"\1", tree))
        yield " ".join(re.sub("[()]", "", phrases).split()), phrases.replace(")", " )")


def code(split: str) -> Iterator[tuple[str, str]]:
    """Pair a docstring's first paragraph with its short function, from the standard library."""
    library, pairs = Path(sysconfig.get_path("stdlib")), {}
    for path in sorted(library.rglob("*.py")):
        if LEFT_OUT.isdisjoint(path.relative_to(library).parts):
            for node in ast.walk(ast.parse(path.read_bytes())):
                if isinstance(node, ast.FunctionDef) and (about := ast.get_docstring(node)):
                    node.body, node.decorator_list = node.body[1:], []
                    if node.body and (text := ast.unparse(node)).count("\n") < MOST_LINES:
                        pairs[" ".join(about.split("\n\n")[0].split())] = text
    for about, text in pairs.items():
        if (zlib.crc32(about.encode()) % TEST_EVERY == 0) == (split == "test"):
            yield about, text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    tasks = parser.add_subparsers(required=True)
    for task in (dialogue, parsing, code):
        own = tasks.add_parser(task.__name__, help=task.__doc__)
        own.set_defaults(task=task)
        if task is code:
            own.add_argument("source", choices=["train", "test"])
        else:
            own.add_argument("source", metavar="FILE")
    arguments = parser.parse_args()
    try:
        pairs = list(arguments.task(arguments.source))
    except (OSError, UnicodeError) as error:
        parser.error(f"cannot read {arguments.source}: {error}")
    for source, target in pairs:
        print(json.dumps({"source": source, "target": target}))


if __name__ == "__main__":
    main()
