import random

import pytest

from nextword import NextwordError
from nextword.core.unicode import normalize
from nextword.neural.seq2seq.copying.glossary import Glossary, read_glossary
from nextword.neural.seq2seq.copying.learning import learn_masker
from nextword.neural.seq2seq.copying.masking import CopyRules, Masker
from nextword.neural.seq2seq.copying.spans import find_spans
from nextword.neural.seq2seq.options import PLACEHOLDERS

REQUIRED = ["address", "number", "code", "unspaced", "symbol", "foreign"]
MASKER = Masker(
    CopyRules(REQUIRED, ["name"], [], True, True), frozenset(["ein", "hund", "mit", "2", "art"])
)


def shown(masked):
    return masked.text.translate({ord(at): f"[{copy}]" for at, copy in masked.copies.items()})


@pytest.mark.parametrize(
    ("text", "spans"),
    [
        ("See https://a.org/b?c=1&d=ü, or (www.x.de).", "See https://a.org/b?c=1&d=ü or www.x.de"),
        ("-17 (+49) 5-3 a-1 45% 9 % 1 000 000 §", "-17 +49 5-3 a 1 45% 9_% 1_000_000 §"),
        ("'o'brien@a.de', shop.de/x. end.Then", "o'brien@a.de shop.de/x end Then"),
        ("写给a.b+c@mail.org吧。", "写给 a.b+c@mail.org 吧"),
        ("19,99 € 2020-01-31, 5km A4 2015年", "19,99 € 2020-01-31 5 km A4 2015 年"),
        ("👨‍👩‍👧!👍🏽 ❤️ a+b हिन्दी", "👨‍👩‍👧 👍🏽 ❤️ a b हिन्दी"),
    ],
)
def test_spans(text, spans):
    assert [span[0].replace(" ", "_") for span in find_spans(text)] == spans.split()


def test_a_placeholder_follows_a_name_or_number_and_replaces_what_cannot_be_read():
    masked = MASKER.mask("Ein Hund mit 2 Marta, 73, 北京 und Zoë mit Marta")
    assert shown(masked) == "Ein Hund mit 2 Marta[Marta], 73[73], [北京] und [Zoë] mit Marta[Marta]"
    assert masked.required == ["73", "北京", "Zoë"]
    target = "Marta's 73 or 730, Martas"
    assert masked.mask_target(target).count(masked.placeholders["73"]) == 1
    assert masked.mask_target(target).count(masked.placeholders["Marta"]) == 1


def test_masking_any_target_loses_nothing():
    rng, parts = random.Random(0), [*"a1 .,@北😀\u0301\ud800\n", "Marta", "www.", "73", "hund"]
    for _ in range(2000):
        source, target = ("".join(rng.choices(parts, k=rng.randrange(60))) for _ in range(2))
        masked, target = MASKER.mask(source + PLACEHOLDERS[0]), normalize("NFC", target)
        assert masked.restore(masked.mask_target(target)) == target
        assert set(masked.text) & set(PLACEHOLDERS) == set(masked.copies)


def test_required_spans_get_the_placeholders_first():
    numbers = list(map(str, range(1000, 1020)))
    masked = MASKER.mask(" ".join(["Marta", *numbers]))
    assert (masked.required, list(masked.placeholders)) == (numbers, numbers[: len(PLACEHOLDERS)])


def test_a_glossary_matches_whole_words_and_prefers_longer_terms():
    terms = {"Hund": "hound", "kleiner Hund": "puppy", "IT": "computing", "学习": "study"}
    masked = MASKER.mask("Kleiner Hund, Hund, hunde, it, 爱学习", Glossary(terms))
    assert shown(masked) == "[puppy], [hound], hunde, it, 爱[study]"
    masked = MASKER.mask("Hund@a.de 3,5 kleiner  Hund 5", Glossary(terms | {"5": "V"}))
    assert shown(masked) == "[Hund@a.de] 3,5[3,5] [puppy] [V]"


def test_a_loss_is_found_by_counting_whole_spans():
    masked = MASKER.mask("4711 mit 4711")
    once = masked.mask_target("4711")
    assert (masked.missing_from(once), masked.missing_from(f"{once} {once}")) == (["4711"], [])
    numbers = " ".join(map(str, range(4711, 4727)))
    masked = MASKER.mask(f"{numbers} mit 471")
    assert masked.missing_from(masked.mask_target(numbers)) == ["471"]


def test_a_glossary_is_read_like_other_pairs(write):
    files = {
        "a.tsv": "Tu\u0308r\tdoor\n\nHund \thound\n",
        "c.csv": "Tür;door;a note\nHund;hound;\n",
        "d.csv": "Tür,door\nHund,hound\n",
        "e.json": '{"Tür": "door", "Hund": "hound"}',
        "f.tsv": "de\ten\nTür\tdoor\nHund\thound",
        "b.csv": "\ufeffsource,target\r\nTür,door\r\nHund,hound\r\n",
    }
    for name, text in files.items():
        found = read_glossary(write(name, text)).find("Tür, Hund de source")
        assert list(found) == [(0, 3, "door"), (5, 9, "hound")]
    with pytest.raises(NextwordError, match="line 2: 'Hund' already has the translation 'dog'"):
        read_glossary(write("twice.tsv", "Hund\tdog\nHund\thound\n"))
    with pytest.raises(NextwordError, match="needs a term and its translation"):
        read_glossary({"Hund": ""})


def learned(write_pair, is_translation=True):
    rng = random.Random(0)
    names = ("".join(rng.choices("abcdefg", k=6)).title() for _ in range(300))
    pairs = [write_pair(name, rng.randrange(10, 10_000), rng) for name in names]
    pairs += [("abcdefg", "gfedcba")] * 3  # These make the alphabet familiar.
    masker, keeps_names = learn_masker(*map(list, zip(*pairs, strict=True)), is_translation, True)
    return set(masker.rules.required), keeps_names


def test_how_far_to_copy_is_learned_from_the_pairs():
    assert learned(lambda name, n, _: (f"bad {name} {n}", f"{n} {name}")) == (set(REQUIRED), True)
    required, keeps_names = learned(lambda name, n, _: (f"bad {name} {n}", f"{n} {name[::-1]}"))
    assert ("number" in required, keeps_names) == (True, False)
    for script in ("توم", "汤姆"):  # A script without capitals shows nothing about names.
        assert not learned(
            lambda name, n, _, word=script: (f"bad {name}", word + chr(ord(word[0]) + n % 9))
        )[1]
    for numbers in (10_000, 20):  # The numbers are spelled out, whether or not they recur.
        required, _ = learned(lambda name, n, _, m=numbers: (f"bad {n % m}", "many"))
        assert "number" not in required
    summary = learned(lambda name, n, rng: (f"bad {n}", rng.choice([str(n), "a"])), False)
    assert summary == (set(), False)


def test_dates_may_be_rewritten_while_decimals_are_kept():
    pairs = [(f"{n},5 am 3.4.{n + 1}", f"{n},5 on {n + 1}-04-03") for n in range(1000, 1100, 2)]
    masker, _ = learn_masker(*map(list, zip(*pairs, strict=True)), True, True)
    assert masker.mask("7,25 am 3.4.1850").required == ["7,25", "1850"]
