"""Chinese word segmentation."""

import functools
import re

import numpy as np

from nextword.core.parallel import slices

# These patterns take milliseconds to compile, so that waits for their first use.
_HAN = "\u3007\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"
_HAN_RUN = f"([{_HAN}][{_HAN}]{{0,2000}})"  # a plain first character speeds the search
_RUNS_PER_CALL = 2000  # the segmenter holds the GIL, and so keeps Ctrl-C waiting
_WIDE_CHARACTER = f"[{_HAN}\u3000-\u303f\uff01-\uff60]"


def is_wide(character: str) -> bool:
    """Whether it is written with no space beside it."""
    return not character.isascii() and bool(re.match(_WIDE_CHARACTER, character))


def split_characters(text: str) -> list[str]:
    """Split at white space, and around each Chinese character."""
    return text.split() if text.isascii() else re.findall(rf"[{_HAN}]|[^\s{_HAN}]+", text)


def space_words(text: str) -> str:
    """Put spaces around each Chinese word. The segmenter sees nothing but runs of Han."""
    parts = re.split(_HAN_RUN, text)
    if len(parts) == 1:
        return text
    runs = parts[1::2]
    for batch in slices(len(runs), _RUNS_PER_CALL):
        runs[batch] = _segmented("\n".join(runs[batch])).split("\n")
    parts[1::2] = runs
    return "".join(parts)


def _segmented(runs: str) -> str:
    """The dictionary is in simplified characters, so traditional text is cut as its twin is."""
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
    return {
        code: ord(twin) if len(twin) == 1 and ord(twin) in common else code for code, twin in pairs
    }
