import math
import multiprocessing
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import nextword
import reference
from helpers import random_sentences

UNSEEN = random_sentences(seed=2, count=80, words=400)


def test_scores_follow_the_reference(model, sentences):
    entries = reference.kneser_ney([line.split() for line in sentences], 4)
    lines = [*sentences[:40], *UNSEEN, "", " ".join(sentences[:100])]
    expected = [reference.score(entries, 4, line.split()) * math.log(10) for line in lines]
    np.testing.assert_allclose(model.log_probs(lines), expected, rtol=1e-5)


@pytest.mark.parametrize("tokenizer", ["words", "whitespace", "chars", "subword"])
def test_batched_equals_single(sentences, tokenizer):
    model = nextword.train_ngram(lines=sentences, order=6, tokenizer=tokenizer, lowercase=True)
    lines = [
        *UNSEEN,
        "",
        "  ",
        "<s> W1 <s> </s>",
        "Café, 中文!",
        "a\0b",
        "\ud83d",
        "w1\n",
        "w1\r\n",
    ]
    lines += ["w1\n\nw2", "w0 " * 682, "w0 " * 683, "," * 2047]
    assert model.log_probs(lines).tolist() == [model.log_prob(line) for line in lines]


def test_ways_of_giving_a_line(model):
    score = model.log_prob("w0 w1")
    for line in (["w0", "w1"], " w0\tw1\r\n", "<s> w0 w1 </s>"):
        assert model.log_prob(line) == score
    assert model.log_probs(["w0 w1", ("w0", "w1"), "w0 w1"]).tolist() == [score] * 3
    assert model.log_prob("w0 w1\n\nw2") == pytest.approx(score + model.log_prob("w2"))
    assert model.log_probs([]).shape == (0,)


def test_a_blank_line_scores_an_immediate_end(model):
    ending = dict(model.predict("", top=1000))["</s>"]
    assert model.log_prob("") == pytest.approx(math.log(ending))


def test_tokens_add_up_and_keep_their_spelling(model):
    scores = model.token_log_probs("w0 novel")
    assert [(each.token, each.oov) for each in scores] == [("w0", 0), ("novel", 1), ("</s>", 0)]
    assert sum(each.log_prob for each in scores) == model.log_prob("w0 novel")


def test_evaluation_by_hand(model):
    scores = [*model.token_log_probs("w0 naïve"), *model.token_log_probs("w1")]
    nats = -sum(each.log_prob for each in scores)
    result = model.evaluate(lines=["w0 naïve ", "   ", "<s> w1 </s>"])
    assert (result.tokens, result.oov, result.sentences) == (5, 1, 2)
    assert result.perplexity == pytest.approx(math.exp(nats / 5))
    assert result.cross_entropy == pytest.approx(nats / 5)
    assert result.perplexity_without_oov == pytest.approx(math.exp((nats + scores[1].log_prob) / 4))
    assert result.bits_per_byte == pytest.approx((nats / math.log(2) + 8 * 7) / 13)


def test_unknown_words_do_not_improve_bits_per_byte(model, sentences):
    capped = nextword.train_ngram(lines=sentences, order=4, max_vocab=3).evaluate(lines=UNSEEN)
    whole = model.evaluate(lines=UNSEEN)
    assert capped.perplexity < whole.perplexity
    assert capped.bits_per_byte > whole.bits_per_byte


def test_reading_on_from_a_state(model, sentences):
    ids = np.concatenate([scores.ids for scores in model.score(lines=sentences[:90])])
    whole = model.score_sentences(ids)
    state, parts = model.start_state(), []
    for part in np.split(ids, sorted(random.Random(0).sample(range(len(ids)), 30))):
        log_probs, state = model.advance(state, part)
        parts.append(log_probs)
    assert np.array_equal(np.concatenate(parts), whole)
    with pytest.raises(IndexError):
        model.advance(state, np.array([len(model.vocabulary)]))


def test_threads_share_a_model(model):
    def work(line):
        return model.log_prob(line), model.predict(line), model.generate(line, seed=1)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, UNSEEN * 3)) == list(map(work, UNSEEN * 3))


@pytest.mark.parametrize(
    "method", sorted({"fork", "spawn"} & {*multiprocessing.get_all_start_methods()})
)
def test_worker_processes(model, method):
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert np.array_equal(pool.apply(model.log_probs, [UNSEEN]), model.log_probs(UNSEEN))


def test_a_bare_string_is_refused(model):
    with pytest.raises(nextword.NextwordError, match="in a list"):
        model.log_probs("w0 w1")
