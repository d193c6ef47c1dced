"""A translation keeps every sentence, name, number and address of its source."""

import json
import random

import numpy as np
import pytest

import nextword
from nextword import NextwordError
from nextword.demo.dates import date_pairs
from nextword.neural.seq2seq.lengths import LengthLimits
from nextword.neural.seq2seq.model import Translator
from nextword.neural.seq2seq.train.survey import survey_pairs
from nextword.records.options import PairOptions
from nextword.records.pairs import read_pairs

pytestmark = pytest.mark.slow


def paired(text):
    return [each.split(":") for each in text.split()]


NOUNS = paired(
    "Hund:dog Mann:man Vogel:bird Junge:boy Koch:cook Arzt:doctor Fisch:fish Lehrer:teacher "
    "Bauer:farmer Fuchs:fox Wolf:wolf Zwerg:dwarf"
)
VERBS = paired("sieht:sees sucht:seeks mag:likes ruft:calls malt:paints jagt:chases quält:hurts")
ENDINGS = [("", ""), (" im Park", " in the park"), (" am Morgen", " at dawn"), (" oft", " often")]


def sentence_pairs(count):
    rng, pairs = random.Random(0), []
    for _ in range(count):
        (a, b), verb, end = rng.sample(NOUNS, 2), rng.choice(VERBS), rng.choice(ENDINGS)
        german = f"Ein {a[0]} {verb[0]} einen {b[0]}{end[0]}."
        pairs.append((german, f"A {a[1]} {verb[1]} a {b[1]}{end[1]}."))
    return pairs


@pytest.fixture(scope="module")
def german():
    return nextword.train_seq2seq(lines=sentence_pairs(2000), epochs=12, hidden=64, device="cpu")


def test_each_sentence_is_translated(german):
    sources, targets = zip(*sentence_pairs(5), strict=True)
    assert german.translate([" ".join(sources), "\n".join(sources)]) == [" ".join(targets)] * 2
    (whole, *_), *parts = german.n_best([" ".join(sources), *sources], 2, attention=True)
    assert whole.log_prob == pytest.approx(sum(best.log_prob for best, _ in parts), abs=1e-3)
    assert len(whole.attention) == 5


def test_a_line_with_nothing_to_translate_comes_back(german):
    lines = ["2024", " ... ", "\u200b", "😀", "https://example.org/a?Q=File.PDF", "3.5 + 1"]
    assert german.translate(lines) == lines
    with pytest.raises(NextwordError, match="nothing to translate"):
        nextword.plot_attention(german, "2024")


@pytest.mark.parametrize("options", [{}, {"beam": 1}, {"sample": True, "seed": 0, "top_k": 2}])
def test_what_the_pairs_never_had_reaches_the_output(german, options):
    spans = ["4827", "19,99", "https://example.org/a?id=17", "a@b.org", "👍🏽", "北京", "Łódź"]
    found = german.translate([f"Ein Hund sieht {span} im Park." for span in spans], **options)
    assert [text.count(span) for text, span in zip(found, spans, strict=True)] == [1] * len(spans)


def test_names_are_kept_and_scored_as_they_were_found(german):
    sources = ["Marta sucht einen Hund.", "Ein Koch ruft Olga.", "Jonas mag Fatima oft."]
    found = [best for (best,) in german.n_best(sources, 1)]
    texts = [each.text for each in found]
    assert texts == ["Marta seeks a dog.", "A cook calls Olga.", "Jonas likes Fatima often."]
    scores = german.log_probs(list(zip(sources, texts, strict=True)))
    assert [each.log_prob for each in found] == pytest.approx(scores, abs=1e-4)
    assert german.translate(sources[1:2]) == texts[1:2]


def test_a_glossary_and_a_loss_through_the_command(german, call, write, caplog):
    german.save("m.nw")
    write("terms.tsv", "Hund\tGreat Dane\nKoch\tchef\n")
    write("in.txt", "Ein Koch sieht einen Hund.\nEin Mann sieht einen Fisch mit 73.\n")
    assert call("translate m.nw in.txt --glossary terms.tsv")[0] == "A chef sees a Great Dane."
    assert "lacks" not in caplog.text
    whole, cut = map(json.loads, call("translate m.nw in.txt --max-tokens 1 --json"))
    assert ("missing" in whole, cut["missing"]) == (False, ["73"])
    assert "Line 2: the translation lacks '73'" in caplog.text


def test_a_model_that_cannot_follow_a_glossary_says_so(unsure):
    with pytest.raises(NextwordError, match="glossary"):
        unsure.translate(["a"], glossary={"a": "B"})


@pytest.mark.parametrize("source", ["Ein „Hund“ mag 😀.", "Marta sieht 73."])
def test_attention_is_labelled_with_text(german, source):
    ((best,),) = german.n_best([source], 1, attention=True)
    (alignment,) = best.attention
    for labels, text in ((alignment.source, source), (alignment.target, best.text)):
        assert "".join(labels) == "▁" + text.replace(" ", "▁") + "</s>"
        assert "▁" not in labels
    assert alignment.weights.shape == (len(alignment.target), len(alignment.source))
    assert alignment.weights.sum(1) == pytest.approx(np.ones(len(alignment.target)), abs=1e-5)


def test_an_older_model_is_judged_by_its_lengths(german):
    stored = german.to_stored()
    stored.settings["layout"] = vars(german.layout).copy()
    del stored.settings["layout"]["by_sentence"]
    assert Translator.from_stored(stored).layout.by_sentence
    summaries, replies = LengthLimits(55, 110, 70, 1.5), LengthLimits(30, 120, 300, 14.0)
    assert not summaries.suggest_sentences()
    assert not replies.suggest_sentences()


def test_only_single_sentences_with_their_translations_are_split():
    def is_split(pairs):
        survey = survey_pairs(read_pairs(None, None, pairs, PairOptions()), 0)
        return survey.is_translation and survey.has_single_sentences

    pairs = sentence_pairs(600)
    assert is_split(pairs)
    assert not is_split([(f"{a} {a}", f"{b} {b}") for a, b in pairs])
    assert not is_split([(a, b.split()[1]) for a, b in pairs])
    assert not is_split([(a, b) for (a, _), (_, b) in zip(pairs, pairs[::-1], strict=True)])
    assert not is_split([(a, f"print({b!r})") for a, b in pairs])
    assert not is_split(date_pairs(600, seed=0))
