"""English from the running Python: pydoc's topics and the standard library's docstrings."""

import contextlib
import os
import re
import sysconfig
import textwrap
from collections.abc import Iterator
from pathlib import Path

_LEFT_OUT = {"site-packages", "dist-packages", "test", "tests", "idle_test", "encodings"}
_DOCSTRING = re.compile(r'(?:\A|:\n|\n\n)[ \t]*r?"""(.*?)"""', re.DOTALL)
_SENTENCE_END = re.compile(r"(?<=[a-z)][.!?]) (?=[A-Z])")
_PROSE = re.compile(r"[A-Z][\w ,;:'’()-]+(?:\.\w[\w ,;:'’()-]+)*[.!?]")
_MARKUP = re.compile(r'[*`"“”]')


def documentation_sentences() -> list[str]:
    """Return distinct sentences, so that none is in both the training and held-out text."""
    sentences: dict[str, None] = {}
    for text in _documents():
        for paragraph in re.split(r"\n\s*\n", textwrap.dedent(text)):
            for sentence in _SENTENCE_END.split(" ".join(_MARKUP.sub("", paragraph).split())):
                if sentence.count(" ") >= 3 and _PROSE.fullmatch(sentence):
                    sentences[sentence] = None
    return list(sentences)


def _documents() -> Iterator[str]:
    with contextlib.suppress(ImportError):  # Some distributions leave it out.
        from pydoc_data.topics import topics

        yield from topics.values()
    for folder, subfolders, names in os.walk(sysconfig.get_path("stdlib")):
        subfolders[:] = sorted(set(subfolders) - _LEFT_OUT)
        for name in sorted(names):
            if name.endswith(".py"):  # Read it as text, since importing a module would run it.
                yield from _DOCSTRING.findall(Path(folder, name).read_text("utf-8", "replace"))
