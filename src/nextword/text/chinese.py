"""Chinese word segmentation."""

import re

from nextword.core.parallel import slices

# These patterns take milliseconds to compile, so that waits for their first use.
_HAN = "\u3007\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"
_HAN_RUN = f"([{_HAN}][{_HAN}]{{0,2000}})"  # a plain first character speeds the search
_RUNS_PER_CALL = 2000  # the segmenter holds the GIL, and so keeps Ctrl-C waiting
_WIDE_CHARACTER = f"[{_HAN}\u3000-\u303f\uff01-\uff60]"


def is_wide(character: str) -> bool:
    """Whether it is written with no space beside it."""
    return not character.isascii() and bool(re.match(_WIDE_CHARACTER, character))


def space_words(text: str) -> str:
    """Put spaces around each Chinese word. The segmenter sees nothing but runs of Han."""
    parts = re.split(_HAN_RUN, text)
    if len(parts) == 1:
        return text
    import rjieba

    runs = parts[1::2]
    for batch in slices(len(runs), _RUNS_PER_CALL):
        runs[batch] = " ".join(["", *rjieba.cut("\n".join(runs[batch])), ""]).split("\n")
    parts[1::2] = runs
    return "".join(parts)
