import random
import re
import subprocess
import sys

import pytest
from icu4py.breakers import WordBreaker

import nextword
from nextword.records.source import Block
from nextword.text.tokenizers.base import CharacterTokenizer, Tokenizer
from nextword.text.tokenizers.words import WordTokenizer


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("Hello, world!", "Hello , world !"),
        ("don't don’t 3.14 1,000 23:40 new_york", "don't don't 3.14 1,000 23:40 new_york"),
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
        ("<s>é <s> b</s>", "é <_s> b"),
        ("col·legi 🇧🇷🇯🇵🇫 a · b EU:n a: b", "col·legi 🇧🇷 🇯🇵 🇫 a · b EU:n a : b"),
        ('צה"ל ג׳ירפה וכו\' "שלום"', 'צה"ל ג׳ירפה וכו\' " שלום "'),
        ("می\u200cخواهم، ۱۲٫۵ کتاب\u200f؟", "می\u200cخواهم ، ۱۲٫۵ کتاب ؟"),
        ("한국어를 2015년에 km² 1️⃣ \U0001fae8a", "한국어를 2015년에 km ² 1️⃣ \U0001fae8 a"),
        ("«\u202fOui\u202f» 1\u202f000\u202f!", "« Oui » 1\u202f000 !"),
        ("‘l’été’ rock’n’roll the boys’", "‘ l'été ’ rock'n'roll the boys ’"),
        ("U.S. (e.g., Ph.D.) non-U.S. т.е.", "U.S. ( e.g. , Ph.D. ) non-U.S. т.е."),
        ("U.S.-led J. Doe 3.5. example.org.", "U.S.-led J . Doe 3.5 . example.org ."),
        ("(https://a.org/x_(y)?b=1&c=%20#d).", "( https://a.org/x_(y)?b=1&c=%20#d ) ."),
        ("a://(a://(b c", "a://(a://(b c"),
        ("www.a.org/b/, a.org:80/é! km/h 1.5/2", "www.a.org/b/ , a.org:80/é ! km / h 1.5 / 2"),
        ("<a.b+c@d-e.co.uk>, @me a@b 5@3.50", "< a.b+c@d-e.co.uk > , @ me a @ b 5 @ 3.50"),
        ("见http://a.cn/b获取", "见 http://a.cn/b 获取"),
        ("ฉันกินข้าวทุกวัน", "ฉัน กิน ข้าว ทุก วัน"),
        ("ຂ້ອຍຮັກເຈົ້າ ខ្ញុំទៅផ្សារ", "ຂ້ອຍ ຮັກ ເຈົ້າ ខ្ញុំ ទៅ ផ្សារ"),
        ("図書館で食べ物を食べる", "図書館 で 食べ物 を 食べる"),
        ("図書館", "図書館"),
        ("学校、図書館でPythonを学ぶ。", "学校 、 図書館 で Python を 学ぶ 。"),
        (
            "我们喜欢这个软件包和它的名字（さくら）",
            "我们 喜欢 这个 软件包 和 它 的 名字 （ さくら ）",
        ),
    ],
)
def test_words(text, tokens):
    assert WordTokenizer().tokenize(text) == tokens.split(" ")
    # Long blocks take other paths through the kernel than short ones.
    assert WordTokenizer().tokenize(f"{text}\n" * 30) == tokens.split(" ") * 30


@pytest.mark.parametrize(
    "pieces",
    [
        [*"aZéжλ_12٣,;:·׳!(“€² ", "क", "का", "ب", "بَ", "👍🏽", "🇧", "🇷", "👩\u200d👧"],
        [*'אבa1", ', "בּ", "א' "],
        ["ภาษา", "ไทย", "กิน", "ພາສາ", "ລາວ", "ភាសា", "ខ្មែរ", "မြန်မာ", "စာ", " ", "!"],
        ["東京の", "大学で", "コーヒー", "を", "飲みます", "人々は", "、", "。", " "],
    ],
)
def test_random_text_splits_as_icu_splits_it(pieces):
    rng = random.Random(0)
    for _ in range(300):
        text = "".join(rng.choices(pieces, k=rng.randint(1, 60)))
        # Two kinds of text differ by design: times, and punctuation beside an underscore.
        text = re.sub(r"(?<=\d):|(?<=_)[:·]|[:·](?=_)", " ", text)
        assert WordTokenizer().tokenize(text) == list(filter(str.strip, WordBreaker(text, "")))


def test_segmenters_load_only_for_text_that_needs_them():
    code = (
        "import sys, nextword; tokenizer = nextword.train_ngram(lines=['Él — да.']).tokenizer\n"
        "list(tokenizer.render(['a', ','])); assert not {'icu4py', 'rjieba'} & set(sys.modules)\n"
        "tokenizer.tokenize('我们'); assert 'icu4py' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("kind", [Tokenizer, WordTokenizer, CharacterTokenizer])
def test_the_lower_case_of_a_dotted_capital_i(kind):
    assert "".join(kind(lowercase=True).tokenize("İçİn I\u0307")).replace(" ", "") == "içini"
    assert "".join(kind(lowercase=True, rules=1).tokenize("İ")) == "i\u0307"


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


def test_the_first_rules_split_random_english_as_a_pattern_does():
    rng = random.Random(0)
    pattern = re.compile(r"\w+(?:(?:['.-]|(?<=\d)[,:](?=\d))\w+)*|\S")
    for _ in range(200):
        text = "".join(rng.choices(["a", "Zzzzzzzz" * 5, "é", *"12 .,'-:!@`{"], k=100))
        assert WordTokenizer(rules=1).tokenize(text) == pattern.findall(text)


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
