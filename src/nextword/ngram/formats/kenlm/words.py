"""The vocabulary of a KenLM file, which has its words' hashes and usually their spellings."""

from functools import cached_property
from itertools import chain
from pathlib import Path

import numpy as np

from nextword.core.arrays import Bytes, Ids, Ints
from nextword.core.errors import NextwordError
from nextword.loading.options import LoadOptions
from nextword.ngram.formats.spelling import decoded_words, split_fields, with_spaces_restored
from nextword.ngram.kenlm.hashing import word_hashes
from nextword.ngram.kenlm.layout import INDEX_ENTRY, Layout, damaged
from nextword.ngram.trie.packed import scattered_order
from nextword.records.decoding import read_text
from nextword.text.hash_table import TokenTable, keys_of
from nextword.text.tokenizers.base import Tokenizer
from nextword.text.tokens import Tokens
from nextword.text.vocabulary import END, SPECIAL_TOKENS, UNKNOWN, Vocabulary


class HashedVocabulary(Vocabulary):
    """Words of which only the hashes are known. They can be recognised, but not listed."""

    has_spellings = False

    def __init__(self, path: Path, hashes: TokenTable) -> None:
        self._path, self._hashes = path, hashes

    def __len__(self) -> int:
        return self._hashes.size

    def encode(self, tokens: Tokens, missing: int = UNKNOWN) -> Ids:
        ids = self._hashes.look_up(word_hashes(tokens), missing)
        ids[tokens.starts == tokens.stops] = END
        return ids

    @cached_property
    def tokens(self) -> Tokens:  # type: ignore[override]
        raise NextwordError(
            f"{self._path} was built without its words, so it can only score text. To restore "
            f"them from a list or a corpus: nextword convert {self._path} model.nw --words FILE"
        )


def read_words(
    path: Path, data: Bytes, layout: Layout, tokenizer: Tokenizer, options: LoadOptions
) -> tuple[Vocabulary, Ids]:
    """Return the vocabulary, with the special tokens first, and the file's id for each token."""
    count = _word_count(data, layout)
    if layout.has_words:
        written = Tokens.unpack(data[layout.end :].tobytes()).select(slice(count))
        if len(written) < count or (written.starts == written.stops).any():
            raise damaged("its list of words is cut short")
    elif options.words is None:
        hashes, specials, table = (
            _hashes(data, layout, count),
            word_hashes(_specials()),
            TokenTable(count),
        )
        file_ids = _specials_first(hashes, specials)
        table.add(np.concatenate([specials, hashes[file_ids[END + 1 :]]]))
        if table.size != len(file_ids):
            raise damaged("its index repeats a word")
        return HashedVocabulary(path, table), file_ids
    else:
        written = _spelled(_hashes(data, layout, count), Path(options.words))
    file_ids = _specials_first(keys_of(written), keys_of(_specials()))
    words = Vocabulary(_specials().data + written.select(file_ids[END + 1 :]).pack())
    vocabulary = with_spaces_restored(decoded_words(path, words, options.encoding), tokenizer)
    order = scattered_order(vocabulary)
    return vocabulary.select(order), file_ids[order]


def _specials() -> Tokens:
    return Tokens.of(SPECIAL_TOKENS)


def _word_count(data: Bytes, layout: Layout) -> int:
    first, second = data[layout.index_start :][:8].view("<u4").tolist()
    count: int = first + 1 if layout.is_trie else second
    if not layout.counts[0] <= count <= layout.counts[0] + (not layout.is_trie):
        raise damaged("its index of words does not fit its header")
    return count


def _hashes(data: Bytes, layout: Layout, count: int) -> Ints:
    """Each word's hash, in the order of the file's ids."""
    hashes, start = np.zeros(count, np.int64), layout.index_start + 8
    if layout.is_trie:
        hashes[1:] = np.frombuffer(data, "<i8", count - 1, start)
    else:
        entries = np.frombuffer(data, INDEX_ENTRY, layout.buckets(layout.counts[0]), start)
        entries = entries[(entries["hash"] != 0) & (entries["id"] < count)]
        hashes[entries["id"]] = entries["hash"]
    hashes[UNKNOWN] = word_hashes(_specials())[UNKNOWN]
    return hashes


def _specials_first(keys: Ints, special_keys: Ints) -> Ids:
    """Order the file's ids so. As in KenLM, a missing `<s>` or `</s>` is the same as `<unk>`."""
    specials = (keys == special_keys[:, None]).argmax(1)
    if keys[0] != special_keys[UNKNOWN]:
        raise damaged("its first word is not <unk>")
    return np.concatenate([specials, np.delete(np.arange(len(keys)), specials)], dtype=np.int32)


def _spelled(hashes: Ints, path: Path) -> Tokens:
    """Find the words that have these hashes in a text."""
    wanted, found, spellings = TokenTable(len(hashes)), TokenTable(len(hashes)), []
    wanted.add(hashes)
    for text in chain([" ".join(SPECIAL_TOKENS) + "\n"], read_text(path, "utf-8")):
        words = split_fields(text.encode())
        words = words.select(wanted.look_up(word_hashes(words), -1) >= 0)
        spellings.append(words.select(found.add(word_hashes(words))[1]).pack())
    places = found.look_up(hashes, -1)
    if missing := np.count_nonzero(places < 0):
        raise NextwordError(
            f"{path} lacks {missing:,} of the model's {len(hashes):,} words. Give the word list or "
            "the tokenised corpus that the model was trained on."
        )
    return Tokens.unpack(b"".join(spellings)).select(places)
