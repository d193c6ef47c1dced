"""Chinese word segmentation."""

import functools
import re

import numpy as np

from nextword.core.parallel import slices

# These patterns are slow to compile, so they are compiled on first use.
_HAN = "\u3007\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"
_HAN_RUN = f"([{_HAN}][{_HAN}]{{0,2000}})"  # A separate first class speeds up the search.
_RUNS_PER_CALL = 2000  # The segmenter holds the GIL, so a long call would delay Ctrl-C.
_WIDE_CHARACTER = f"[{_HAN}\u3000-\u303f\uff01-\uff60]"


def is_wide(character: str) -> bool:
    """Whether this is a Chinese or full-width character, which needs no space beside it."""
    return not character.isascii() and bool(re.match(_WIDE_CHARACTER, character))


def split_characters(text: str) -> list[str]:
    """Split at white space, and around each Chinese character."""
    return text.split() if text.isascii() else re.findall(rf"[{_HAN}]|[^\s{_HAN}]+", text)


def space_words(text: str) -> str:
    """Put spaces around each Chinese word. Only runs of Han characters go to the segmenter."""
    parts = re.split(_HAN_RUN, text)
    if len(parts) == 1:
        return text
    runs = parts[1::2]
    for batch in slices(len(runs), _RUNS_PER_CALL):
        runs[batch] = _segmented("\n".join(runs[batch])).split("\n")
    parts[1::2] = runs
    return "".join(parts)


def _segmented(runs: str) -> str:
    """Segment the simplified form, which the dictionary uses, and then restore the characters."""
    import rjieba

    simplified = runs.translate(_simplifications())
    spaced = " ".join(["", *rjieba.cut(simplified), ""])
    if simplified == runs:
        return spaced
    codes = np.frombuffer(spaced.encode("utf-32-le"), "<u4").copy()
    codes[codes != ord(" ")] = np.frombuffer(runs.encode("utf-32-le"), "<u4")
    return codes.tobytes().decode("utf-32-le")


@functools.cache
def _simplifications() -> dict[int, int]:
    import opencc

    common = range(0x4E00, 0xA000)
    converted = opencc.OpenCC("t2s").convert("\n".join(map(chr, common))).split("\n")
    # A few map to characters so rare that the segmenter would not know them either.
    pairs = zip(common, converted, strict=True)
    return {code: ord(new) if len(new) == 1 and ord(new) in common else code for code, new in pairs}
