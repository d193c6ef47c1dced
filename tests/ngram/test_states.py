import pickle

import numpy as np
import pytest

import nextword
from nextword.compat import kenlm

IDS = np.array([3, 4], np.int32)
USES = [
    lambda model, state: model.advance(state, IDS),
    lambda model, state: model.advance(state, IDS[:0]),
    lambda model, state: model.next_probabilities(state),
    lambda model, state: model.allowed_probabilities(state, False),
    lambda model, state: model.best_next(state, 3, False),
    lambda model, state: model.guesses(state, 300),
    lambda model, state: model.step([state], [3]),
    lambda model, state: model.skip(state, IDS),
    lambda model, state: model.log_prob_next(state, 3),
    lambda model, state: model.states_before(state, IDS[:1]),
]


@pytest.mark.parametrize(
    "options", [{"order": 2}, {"order": 6}, {"prune": [0, 1]}, {"smoothing": "witten-bell"}]
)
def test_another_models_state_is_refused(model, sentences, options):
    other = nextword.train_ngram(
        lines=sentences, **{"order": 4, "tokenizer": "whitespace"} | options
    )
    for use in USES:
        for state in (other.start_state(), other.empty_state(), other.state_after(sentences[0])):
            with pytest.raises(nextword.NextwordError, match="another model's"):
                use(model, state)


def test_what_is_no_state_is_refused(model):
    own = model.state_after("w0 w1")
    changed = [np.concatenate([[node], own[1:]]) for node in (-2, 10**9)]
    for state in [None, [own], own[None], own[1:], own.astype(float), *changed]:
        for use in USES:
            with pytest.raises(nextword.NextwordError, match="another model's"):
                use(model, state)


def test_a_state_works_with_a_copy_of_its_model(model, tmp_path):
    state = pickle.loads(pickle.dumps(model.state_after("w0 w1")))
    model.save(path := tmp_path / "model.nw")
    for same in (nextword.load(path), pickle.loads(pickle.dumps(model))):
        assert np.array_equal(same.next_probabilities(state), model.next_probabilities(state))
    first, second, start = kenlm.Model(path), kenlm.Model(path), kenlm.State()
    first.BeginSentenceWrite(start)
    assert second.BaseScore(start, "w0", kenlm.State()) == first.score("w0", eos=False)
