"""Figures that show in a notebook, with literal labels in fonts that have their characters."""

import contextlib
import io
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from matplotlib import font_manager, rcParams
from matplotlib.figure import Figure
from matplotlib.text import Text

from nextword.core.errors import NextwordError
from nextword.core.progress import log
from nextword.storage import files, outputs
from nextword.text.tokenizers.chinese import is_wide

_FORMATS = (".png", ".svg", ".pdf")
_DOTS_PER_INCH = 150

warnings.filterwarnings("ignore", "Glyph .* missing from", module="nextword")  # We warn only once.


class Picture(Figure):
    """A Matplotlib figure. It needs no `pyplot` to appear in a notebook."""

    def save(self, path: files.PathLike) -> None:
        """Save as PNG, SVG or PDF, by suffix. An existing file is replaced only on success."""
        check_picture_path(Path(path))
        outputs.write(path, [self._rendered(Path(path).suffix[1:].lower(), _DOTS_PER_INCH)])

    def _repr_png_(self) -> bytes:
        return self._rendered("png", 100)

    def _rendered(self, file_format: str, dots_per_inch: int) -> bytes:
        self.savefig(content := io.BytesIO(), format=file_format, dpi=dots_per_inch)
        return content.getvalue()


def new_picture(width: float, height: float) -> Picture:
    return Picture(figsize=(width, height), layout="constrained")


def check_picture_path(path: Path) -> None:
    if path.suffix.lower() not in _FORMATS:
        raise NextwordError(f"Cannot draw {path}: end its name with {' or '.join(_FORMATS)}.")


def label_style(labels: Iterable[str]) -> dict[str, Any]:
    """Return `Text` properties that draw these labels literally, in suitable fonts."""
    return {"parse_math": False, "usetex": False, "fontfamily": _families(set("".join(labels)))}


def restyle(texts: list[Text]) -> None:
    style = label_style(text.get_text() for text in texts)
    for text in texts:
        text.update(style)


def _families(characters: set[str]) -> list[str]:
    """List the default fonts, then installed fonts for any characters that those lack."""
    families = list(rcParams["font.family"])
    default = font_manager.get_font(font_manager.findfont(font_manager.FontProperties()))
    missing = {each for each in characters if not default.get_char_index(ord(each))}
    # Search the system, since Matplotlib's cached list misses newly installed fonts.
    for path in sorted(font_manager.findSystemFonts(), key=_preference) if missing else ():
        with contextlib.suppress(OSError, RuntimeError):  # Colour bitmap fonts can fail.
            font = font_manager.get_font(path)
            if found := {each for each in missing if font.get_char_index(ord(each))}:
                font_manager.fontManager.addfont(path)
                families.append(font.family_name)
                missing -= found
        if not missing:
            break
    if chinese := sorted(filter(is_wide, missing)):
        raise NextwordError(
            f"No installed font has characters such as {chinese[0]}. Install Noto Sans CJK: the "
            "package is fonts-noto-cjk on Debian and Ubuntu, and google-noto-sans-cjk-fonts on "
            "Fedora."
        )
    if missing:
        log.warning(f"No installed font has {' '.join(sorted(missing)[:5])}, so boxes stand in.")
    return families


def _preference(path: str) -> tuple[bool, bool, str]:
    name = Path(path).name.lower()
    return "sans" not in name, "regular" not in name, name
