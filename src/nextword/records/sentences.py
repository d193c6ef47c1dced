"""Cutting raw paragraphs into sentences.

Each paragraph is cut by itself, so the result does not depend on how the text is split into blocks.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import accumulate, pairwise

# The rules for abbreviations differ by language, and a few common words tell the language.
_COMMON_WORDS = {
    "en": "the and of to is was that with he she you it",
    "de": "der die das und ist nicht ein eine mit von den dem im am zu er sie ich",
    "fr": "le les et est une des du dans pas pour qui au",
    "es": "el los las y es por pero muy",
    "it": "il gli di che è per sono della",
    "pt": "os não uma com em do ao é",
    "nl": "het een van niet zijn op voor",
    "pl": "się nie jest w że z",
    "ru": "и в не на что он с это",
}
_LANGUAGE_OF = {word: code for code, words in _COMMON_WORDS.items() for word in words.split()}
_SAMPLED_CHARACTERS = 400
_WRAPPED_WIDTHS = range(40, 101)
_MAX_WRAPPED_CHARACTERS = 20_000
_UNUSUAL = re.compile(r"[^\S\x00-\x7f]|[\ud800-\udfff]")
_UNBROKEN = re.compile(r"[!-~]{2}")  # No sentence ends between these, as inside a URL.
_INNER_END = re.compile(r"[^\W\d]{2}[.!?][\"”’)]? +[\"“]?[A-ZÀ-ÞА-Я]|[。！？।][”’ ]?\w")
BLANK_LINE = re.compile(r"^[^\S\n]+$", re.MULTILINE)


def sentences_in(paragraph: str) -> list[str]:
    """The last sentence keeps its trailing spaces, since it may be the end of a prompt."""
    import sentencex

    # The library fails on a space of several bytes before a full stop, so it gets plain spaces.
    text = paragraph if paragraph.isascii() else _UNUSUAL.sub(" ", paragraph)
    ends = list(accumulate(map(len, sentencex.segment(_language_of(text), text))))[:-1]
    stops = [end for end in ends if not _UNBROKEN.fullmatch(text, end - 1, end + 1)]
    *sentences, last = (paragraph[start:stop] for start, stop in pairwise([0, *stops, None]))
    return [*filter(None, map(str.rstrip, sentences)), last]


def has_several_sentences_a_line(text: str) -> bool:
    """A quick estimate for the start of a corpus."""
    lines = list(filter(str.strip, text[:50_000].split("\n")))
    return 2 * sum(len(_INNER_END.findall(line)) for line in lines) > max(len(lines), 20)


def unwrapped(texts: Iterable[str]) -> Iterator[str]:
    """Blocks of lines, in which each hard-wrapped paragraph has become one line."""
    pending, is_long = "", False
    for text in texts:
        *runs, pending = (pending + BLANK_LINE.sub("", text)).split("\n\n")
        done = [run if is_long and not index else _joined(run) for index, run in enumerate(runs)]
        is_long, result = is_long and not runs, "\n\n".join([*done, ""])
        if is_long or len(pending) > _MAX_WRAPPED_CHARACTERS:
            lines, end, last = pending[:-1].rpartition("\n")
            result, pending, is_long = result + lines + end, last + pending[-1:], True
        if result:
            yield result
    if pending:
        yield (pending if is_long else _joined(pending.removesuffix("\n")) + "\n")


def _joined(run: str) -> str:
    """Join a paragraph's lines: none is long, and most are full and stop in mid-sentence."""
    *lines, last = all_lines = run.strip("\n").split("\n")
    if len(run) > _MAX_WRAPPED_CHARACTERS or max(map(len, all_lines)) > _WRAPPED_WIDTHS[-1]:
        return run
    broken = sum(len(line) in _WRAPPED_WIDTHS and not _ends_sentence(line) for line in lines)
    # A list of headlines has no closing punctuation, and each of its lines starts with a capital.
    continues = len(lines) == 1 or not all(line.lstrip()[:1].isupper() for line in all_lines[1:])
    is_wrapped = lines and 2 * broken >= len(lines) and continues and _ends_sentence(last)
    return " ".join(map(str.strip, all_lines)) if is_wrapped else run


def _ends_sentence(line: str) -> bool:
    return line.rstrip().rstrip("\"'”’»)]").endswith(tuple(".!?:…。！？।؟"))


def _language_of(paragraph: str) -> str:
    sample = paragraph[:_SAMPLED_CHARACTERS]
    if sample.count(" the ") > 1:  # This is the usual case, and it is far quicker.
        return "en"
    votes = Counter(filter(None, map(_LANGUAGE_OF.get, sample.lower().split())))
    return max(_COMMON_WORDS, key=votes.__getitem__) if votes else "en"
