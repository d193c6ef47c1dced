import random
import re

import pytest

import nextword
from nextword import NextwordError
from nextword.tasks.correct import corrector

TEXT = [
    "We ate a piece of cake.",
    "They hope for peace and quiet.",
    "It is better than that, and then we left.",
    "Don't read the letter.",
    "The government went to Paris.",
] * 200
SLIPS = {
    "We ate a peice of cake.": TEXT[0],
    "They hope forpeace and quiet.": TEXT[1],
    "The gov ernment went to Paris.": TEXT[4],
}


@pytest.fixture(scope="module")
def english():
    return nextword.train_ngram(lines=TEXT, order=3)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("  We ate a peice  of\tcake!\r\n", "  We ate a piece  of\tcake!\r\n"),
        ("They hope for peice and quiet.", "They hope for peace and quiet."),
        ("It is better then that, and then we left.", "It is better than that, and then we left."),
        ("Dont read teh (leter).", "Don't read the (letter)."),
        ("Tehy hope", "They hope"),
        ("They hope for peace (和平) and queit.", "They hope for peace (和平) and quiet."),
        ("Don’t raed the letter.", "Don’t read the letter."),
        ("Theyhope for peace", "They hope for peace"),
        ("The government went toParis.", "The government went to Paris."),
        ("THE GOV ERNMENT WENTTO PAIRS.", "THE GOVERNMENT WENT TO PARIS."),
        ("We ate\na peice of cake\0\ud800", "We ate\na piece of cake\0\ud800"),
    ],
)
def test_context_decides_and_the_rest_is_kept(english, written, meant):
    assert nextword.correct(english, ["", written, meant]) == ["", meant, meant]


def test_what_is_not_prose_is_left_alone(english):
    lines = [
        "read teh@leter.org, http://teh/leter, teh_leter and 3teh",
        "read --teh leter(x) `teh` #teh",
        "the letter的 你好 😀",
        "他读teh信。",
        "他读了 teh leter 这封信。",
        "read the² letter, the ﬂleter and שלוםteh",
        "Zzyzx!",
        "we're the lEter",
        "read the le\u0301ter" + "\u0301" * 5000,
        "the gov  ernment, gov\ternment, gov\nernment",
    ]
    assert nextword.correct(english, lines) == lines


@pytest.mark.parametrize("lowercase", [False, True])
@pytest.mark.parametrize(
    ("corpus", "written", "meant"),
    [
        ("bu içecek ve ışık çok iyi", "İçeck ve ışık", "İçecek ve ışık"),
        ("bu içecek ve ışık çok iyi", "BU İÇECK VE IŞK ÇOK İYİ", "BU İÇECEK VE IŞIK ÇOK İYİ"),
        ("bu içecek ve ışık çok iyi", "Işk çok iyi", "Işık çok iyi"),
        ("İstanbul ve Irak sıcak", "İstanbl ve Irak sıcak", "İstanbul ve Irak sıcak"),
        ("die große Straße ist leer", "die große Strße ist", "die große Straße ist"),
        ("die große Straße ist leer", "DIE GROSSE STRASSE ITS LEER", "DIE GROSSE STRASSE IST LEER"),
        ("ο δρόμος είναι μεγάλος", "Ο ΔΡΟΜΟΣ ΕΙΝΑΙ ΜΕΓΛΟΣ", "Ο ΔΡΟΜΟΣ ΕΙΝΑΙ ΜΕΓΑΛΟΣ"),
        ("ο δρόμος είναι μεγάλος", "Δρόμς ειναι μεγάλος", "Δρόμος είναι μεγάλος"),
        ("мы едем в Москву завтра", "МЫ ЕДЕМ в Моксву", "МЫ ЕДЕМ в Москву"),
    ],
)
def test_case_is_kept_in_any_alphabet(corpus, written, meant, lowercase):
    model = nextword.train_ngram(lines=[corpus] * 50, order=3, lowercase=lowercase)
    assert nextword.correct(model, [written, meant]) == [meant, meant]


def test_any_model_of_words_will_do(english, tmp_path):
    bare = [re.sub("[.,]", "", line) for line in TEXT]
    english.save(tmp_path / "model.arpa")
    models = [
        nextword.load(tmp_path / "model.arpa"),
        nextword.train_ngram(lines=bare, tokenizer="whitespace", lowercase=True),
        nextword.train_ngram(lines=map(str.upper, bare), tokenizer="whitespace"),
        nextword.Mixture([english, nextword.train_ngram(lines=["We ate bread."] * 9)]),
    ]
    for model in models:
        assert nextword.correct(model, [*SLIPS, *TEXT[:5]]) == [*SLIPS.values(), *TEXT[:5]]


def test_a_neural_model_will_do():
    model = nextword.train_rnn(lines=TEXT, epochs=2, seed=0)
    assert nextword.correct(model, [*SLIPS, *TEXT[:5]]) == [*SLIPS.values(), *TEXT[:5]]


def test_a_model_without_such_words_changes_nothing():
    model = nextword.train_ngram(lines=["我们 喜欢 读书 。"] * 9)
    assert nextword.correct(model, ["我门喜欢读书。", "teh"]) == ["我门喜欢读书。", "teh"]


def test_options(english, caplog):
    line = ["It is better then taht"]
    assert nextword.correct(english, line, real_words=False) == ["It is better then that"]
    assert nextword.correct(english, line, caution=99) == line
    changes = nextword.Corrector(english).changes(["read teh letter", "wentto", "the gov ernment"])
    assert changes == [
        [(5, 8, "teh", "the")],
        [(0, 6, "wentto", "went to")],
        [(4, 15, "gov ernment", "government")],
    ]
    nextword.correct(english, ["ganz andere Wörter"])
    assert "Most of these words are unknown" in caplog.text


def test_a_slip_is_corrected_however_often_it_recurs(english):
    assert nextword.correct(english, [*SLIPS] * 500) == [*SLIPS.values()] * 500


def test_a_long_line_is_corrected_in_pieces(english, monkeypatch):
    monkeypatch.setattr(corrector, "_BATCH_CHARACTERS", 5000)
    written, meant = (" ".join([*texts] * 200 + ["x" * 9000]) for texts in (SLIPS, SLIPS.values()))
    assert nextword.correct(english, [written * 2]) == [meant * 2]


def test_changes_fit_their_lines_and_do_not_depend_on_batches(english):
    rng, speller = random.Random(0), nextword.Corrector(english, caution=-2)

    def spoiled(line):
        for _ in range(rng.randrange(5)):
            at = rng.randrange(len(line))
            line = line[:at] + rng.choice(["", *" eé’-\t\r\n3的İ"]) + line[at + rng.randrange(2) :]
        return line

    lines = [spoiled(rng.choice(TEXT)) for _ in range(1200)]
    changes = speller.changes(lines)
    assert sum(map(len, changes)) > 300
    for line, made in zip(lines, changes, strict=True):
        bounds = [bound for change in made for bound in change[:2]]
        assert bounds == sorted(bounds)
        assert all(line[start:stop] == written != meant for start, stop, written, meant in made)
    cuts = [0, *sorted(rng.sample(range(1200), 40)), 1200]
    streamed = speller.stream(map(lines.__getitem__, map(slice, cuts, cuts[1:])))
    assert [made for _, batch in streamed for made in batch] == changes
    assert speller.changes(lines[:100]) == changes[:100]


def test_a_small_model_leaves_other_prose_alone(data):
    model = nextword.train_ngram(data / "zh-en/train.en")
    lines = (data / "multi30k/test_2016_flickr.en").read_text("utf-8").splitlines()
    assert sum(map(bool, nextword.Corrector(model).changes(lines))) < 0.03 * len(lines)


def test_mistakes_are_refused(english):
    with pytest.raises(NextwordError, match="in a list"):
        nextword.correct(english, "a line")
    with pytest.raises(NextwordError, match="list of words"):
        nextword.correct(nextword.train_ngram(lines=TEXT, tokenizer="chars"), ["a"])
    with pytest.raises(NextwordError, match="must be a string, not 3"):
        nextword.correct(english, ["a", 3])


def test_a_column_of_a_table_is_corrected_and_not_its_name(english):
    import pandas as pd

    frame = pd.DataFrame({"id": [1, 2], "text": ["read teh\r\nletter\n", "We ate a peice"]})
    for table in (frame, frame.to_dict("records")):
        corrected = nextword.correct(english, table, field="text")
        assert corrected == ["read the\r\nletter\n", "We ate a piece"]
    with pytest.raises(NextwordError, match="field"):
        nextword.correct(english, frame)
