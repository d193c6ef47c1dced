import random
import re

import pytest

import nextword
from nextword.records.source import Block
from nextword.text.tokenizers.base import CharacterTokenizer, Tokenizer
from nextword.text.tokenizers.words import WordTokenizer


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("Hello, world!", "Hello , world !"),
        ("don't don’t 3.14 1,000 23:40 new_york", "don't don’t 3.14 1,000 23:40 new_york"),
        ("a,b well-known - 'quoted' end.", "a , b well-known - ' quoted ' end ."),
        ("<unk> [noise], a<b [x y]", "<unk> [noise] , a < b [ x y ]"),
        ("cafe\u0301 hy\xadphen", "café hyphen"),
        ("a\xa0b\u3000c\u2028d\u200be\ufeff", "a b c d e"),
        ("नमस्ते दुनिया। Привет…", "नमस्ते दुनिया । Привет …"),
        ("a👍🏽👨\u200d👩\u200d👧!", "a 👍🏽 👨\u200d👩\u200d👧 !"),
        ("我们喜欢Python，你 好。", "我们 喜欢 Python ， 你 好 。"),
        ("沒有戀愛經驗的他", "沒有 戀愛 經驗 的 他"),
        ("a </\xads> b", "a </_s> b"),
        ("<s>a <s> b</s>", "a <_s> b"),
    ],
)
def test_words(text, tokens):
    assert WordTokenizer().tokenize(text) == tokens.split(" ")
    # Long blocks take other paths through the kernel than short ones.
    assert WordTokenizer().tokenize(f"{text}\n" * 30) == tokens.split(" ") * 30


def test_whitespace_changes_nothing():
    text = " Cafe\u0301,\ta\xa0b\x0c\x01 x<s> <s>y"
    assert Tokenizer().tokenize(text) == ["Cafe\u0301,", "a\xa0b", "\x01", "x<s>", "<s>y"]


def test_boundary_marks_count_only_around_a_line():
    assert Tokenizer().tokenize(" <s> <s> a </s> b </s> ") == ["<_s>", "a", "</_s>", "b"]
    assert Tokenizer().tokenize("</s> a <s>") == ["</_s>", "a", "<_s>"]


def test_random_text_splits_as_python_splits_it():
    rng = random.Random(0)
    for _ in range(200):
        text = "".join(rng.choices("ab é中😀\t\n\x1f", k=rng.randint(0, 300)))
        assert Tokenizer().tokenize(text) == re.findall(r"[^ \t\n]+", text)
        assert CharacterTokenizer().tokenize(text) == list(text.replace("\n", ""))
        spans = Tokenizer().split(Block(text + "\n"), keep_blank=True)
        assert spans.strings().count("") == text.count("\n") + 1


def test_random_english_splits_as_a_pattern_does():
    rng = random.Random(0)
    pattern = re.compile(r"\w+(?:(?:['.-]|(?<=\d)[,:](?=\d))\w+)*|\S")
    for _ in range(200):
        text = "".join(rng.choices(["a", "Zzzzzzzz" * 5, "é", *"12 .,'-:!@`{"], k=100))
        assert WordTokenizer().tokenize(text) == pattern.findall(text)


@pytest.mark.parametrize(
    "text",
    [
        'He said "no", twice (or more): 5% of $3.',
        "The students' books.",
        "《红楼梦》是一本书，很好。",
    ],
)
def test_words_render_back(text):
    tokenizer = WordTokenizer()
    assert "".join(tokenizer.render(tokenizer.tokenize(text))) == text


def test_subwords_keep_indentation_and_unseen_characters(sentences, tmp_path):
    nextword.train_ngram(lines=sentences, tokenizer="subword", subwords=60).save(tmp_path / "m.nw")
    model = nextword.load(tmp_path / "m.nw")
    for text in ("    w1  w2\tnovel 猫😀", " w17" * 3000, "x" * 9000):
        assert "".join(model.tokenizer.render(model.tokenizer.tokenize(text))) == text
        assert model.evaluate(lines=[text]).oov == 0
    assert model.tokenizer.tokenize("w0 w1") == ["▁w", "0", "▁w", "1"]
