import random
from collections import Counter

import pytest

from nextword import NextwordError
from nextword.records.source import Source
from nextword.text.corpus.encoded import encode_corpus
from nextword.text.options import CorpusOptions

LINES = ["b a <unk> a", "C a b d"]


def encode(lines, **keywords):
    options = CorpusOptions(**keywords)
    return encode_corpus(Source(None, lines, options), options)


def test_ids_spell_the_text_back_however_large_the_vocabulary():
    rng = random.Random(0)
    words = ["x" * rng.randint(0, 30) + str(rng.randrange(9000)) for _ in range(150_000)]
    corpus = encode([" ".join(words[:100_000]), *words[100_000:]], threads=3)
    spellings = list(corpus.vocabulary)
    assert [spellings[token] for token in corpus.stream if token != 2] == words
    assert dict(zip(spellings[3:], corpus.counts[3:], strict=True)) == Counter(words)
    assert sorted(corpus.counts[3:], reverse=True) == corpus.counts[3:].tolist()


@pytest.mark.parametrize("tokenizer", ["words", "whitespace", "chars", "subword"])
def test_cutting_long_lines_changes_no_id(tokenizer, sentences, monkeypatch):
    lines = [" ".join(sentences[:50]) + " <s> a,  b </s>", "short"]
    whole = encode(lines, tokenizer=tokenizer)
    monkeypatch.setattr("nextword.storage.files.BLOCK_BYTES", 3)
    assert encode(lines, tokenizer=tokenizer).stream.tolist() == whole.stream.tolist()


@pytest.mark.parametrize(
    ("options", "words", "unknown"),
    [
        ({}, "a b C d", 1),
        ({"lowercase": True}, "a b c d", 1),
        ({"min_count": 2}, "a b", 3),
        ({"max_vocab": 3}, "a b C", 2),
        ({"vocab": ["unseen", "d", "b", "<s>"]}, "b d unseen", 5),
    ],
)
def test_choosing_the_vocabulary(options, words, unknown):
    corpus = encode(LINES, **options)
    assert list(corpus.vocabulary) == ["<unk>", "<s>", "</s>", *words.split()]
    assert corpus.summary() == {"sentences": 2, "tokens": 10, "unknown": unknown}


@pytest.mark.parametrize("listing", ["A\nb\n", "A b", "\ufeffA 1\r\nb\t2\r\n"])
def test_word_list_files(listing, write):
    corpus = encode(LINES, vocab=write("words.txt", listing), lowercase=True)
    assert list(corpus.vocabulary)[3:] == ["a", "b"]


@pytest.mark.parametrize(
    ("listing", "words"),
    [
        ("<eps> 0\na 1\n#tag 2\n#0 3\n<s> 4\n</s> 5\n#12 6\n#nonterm:name 7\n", ["a", "#tag"]),
        ("<eps>\na\n#0\n", ["a"]),
        ("a 1\n#0 2\n#1 3\n", ["a"]),
        ("a 9\n#1 4\nb\xa0c 4\n", ["a", "#1", "b\xa0c"]),
    ],
)
def test_kaldis_symbols_are_no_words(listing, words, write):
    assert list(encode(LINES, vocab=write("words.txt", listing)).vocabulary)[3:] == words


def test_an_empty_vocabulary_is_refused():
    with pytest.raises(NextwordError, match=r"8 tokens and 4 distinct words.* is 3"):
        encode(LINES, min_count=4)
    with pytest.raises(NextwordError, match="No word in --vocab"):
        encode(LINES, vocab=["z"])
