"""Chinese word segmentation."""

import functools
import re
from collections.abc import Callable

import numpy as np

from nextword.core.parallel import slices

# These patterns are slow to compile, so they are compiled on first use.
HAN = "\u3007\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"
_HAN_RUN = f"([{HAN}][{HAN}]{{0,2000}})"  # A separate first class speeds up the search.
_RUNS_PER_CALL = 2000  # The segmenter holds the GIL, so a long call would delay Ctrl-C.
_WIDE_CHARACTER = f"[{HAN}\u3000-\u303f\uff01-\uff60]"


def is_wide(character: str) -> bool:
    """Whether this is a Chinese or full-width character, which needs no space beside it."""
    return not character.isascii() and bool(re.match(_WIDE_CHARACTER, character))


def split_characters(text: str) -> list[str]:
    """Split at white space, and around each Chinese character."""
    return text.split() if text.isascii() else re.findall(rf"[{HAN}]|[^\s{HAN}]+", text)


def separate_words(lines: list[str]) -> list[str]:
    """Put a NUL around each Chinese word. Only runs of Han characters go to the segmenter."""
    return segment_runs(_HAN_RUN, _segmented, lines)


def segment_runs(run: str, segment: Callable[[str], str], lines: list[str]) -> list[str]:
    """Replace each match of the pattern `run`. `segment` takes many at once, one on each line."""
    parts = re.split(run, "\n".join(lines))
    if len(parts) == 1:
        return lines
    runs = parts[1::2]
    for batch in slices(len(runs), _RUNS_PER_CALL):
        runs[batch] = segment("\n".join(runs[batch])).split("\n")
    parts[1::2] = runs
    return "".join(parts).split("\n")


def _segmented(runs: str) -> str:
    """Segment the simplified form, which the dictionary uses, and then restore the characters."""
    import rjieba

    simplified = runs.translate(_simplifications())
    separated = "\0".join(["", *rjieba.cut(simplified), ""])
    if simplified == runs:
        return separated
    codes = np.frombuffer(separated.encode("utf-32-le"), "<u4").copy()
    codes[codes != 0] = np.frombuffer(runs.encode("utf-32-le"), "<u4")
    return codes.tobytes().decode("utf-32-le")


@functools.cache
def _simplifications() -> dict[int, int]:
    import opencc

    common = range(0x4E00, 0xA000)
    converted = opencc.OpenCC("t2s").convert("\n".join(map(chr, common))).split("\n")
    # A few map to characters so rare that the segmenter would not know them either.
    pairs = zip(common, converted, strict=True)
    return {code: ord(new) if len(new) == 1 and ord(new) in common else code for code, new in pairs}
