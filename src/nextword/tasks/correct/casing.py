"""Comparing words without their case, and giving a correction the case of the written word."""

from dataclasses import dataclass

_WITHOUT_GREEK_ACCENTS = str.maketrans("ΆΈΉΊΌΎΏ", "ΑΕΗΙΟΥΩ", "\u0301")


def without_extra_dots(text: str) -> str:
    """Remove the combining dot that `str.lower` adds when it turns İ into i."""
    return text.replace("i\u0307", "i")


@dataclass(frozen=True)
class Casing:
    """The case rules of one language."""

    is_turkic: bool = False
    """If true, the pairs of letters are I and ı, and İ and i."""

    def folded(self, text: str) -> str:
        """Return the text in lower case, with straight apostrophes."""
        text = text.replace("I", "ı") if self.is_turkic else text
        return without_extra_dots(text.lower()).replace("’", "'")

    def capitals(self, text: str) -> str:
        """Return the text in upper case, in which Greek has no accents and ß is SS."""
        return self._dotted(text).upper().translate(_WITHOUT_GREEK_ACCENTS)

    def like(self, written: str, word: str) -> str:
        """Give a folded word the case and the kind of apostrophe that `written` has."""
        word = word.replace("'", "’") if "’" in written else word
        if written.isupper():
            return self.capitals(word).replace("SS", "ẞ" if "ẞ" in written else "SS")
        if not written[0].isupper():
            return word
        is_same = self.folded(written[0]) == word[0] or (written[0], word[0]) == ("I", "i")
        return (written[0] if is_same else self._dotted(word[0]).title()) + word[1:]

    def _dotted(self, text: str) -> str:
        return text.replace("i", "İ") if self.is_turkic else text
