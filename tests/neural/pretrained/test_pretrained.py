"""Pretrained models, against transformers' own results."""

import json
import pickle

import numpy as np
import pytest
import torch

import nextword
from nextword import NextwordError

transformers = pytest.importorskip("transformers")
pytestmark = pytest.mark.slow

NAME = "distilbert/distilgpt2"
LINES = ["The students opened their books.", "学生 café  🙂\t<|endoftext|> <unk> ▁", "", "Hi"]


@pytest.fixture(scope="module")
def gpt2():
    try:
        return nextword.load(f"hf:{NAME}")
    except NextwordError as error:
        pytest.skip(str(error))


def own_log_probs(model, ids):
    ids = torch.tensor([ids])
    return (
        model.network(ids).logits[0, :-1].log_softmax(1).gather(1, ids[0, 1:, None])[:, 0].numpy()
    )


def encoded(model, text):
    backend = model.tokenizer.backend
    return [backend.bos_token_id, *backend.encode(text, split_special_tokens=True)]


def test_scores_are_transformers_own(gpt2):
    expected = [own_log_probs(gpt2, encoded(gpt2, line + "\n")).sum() for line in LINES]
    np.testing.assert_allclose(gpt2.log_probs(LINES), expected, atol=1e-3)
    result, ids = gpt2.evaluate(lines=LINES), encoded(gpt2, "\n".join(filter(None, LINES)) + "\n")
    assert result.cross_entropy == pytest.approx(-own_log_probs(gpt2, ids).mean(), abs=1e-3)
    assert (result.oov, result.tokens) == (0, len(ids) - 1)


def test_a_long_text_slides_the_window(gpt2, monkeypatch):
    monkeypatch.setattr(gpt2, "window", 8)
    text = "One two three four five six seven eight nine ten eleven twelve"
    ids, scores = encoded(gpt2, text + "\n"), [each.log_prob for each in gpt2.token_log_probs(text)]
    starts = [max(0, (stop - 5) // 4 * 4) for stop in range(1, len(ids))]
    expected = [
        own_log_probs(gpt2, ids[start : stop + 1])[-1] for stop, start in enumerate(starts, 1)
    ]
    np.testing.assert_allclose(scores, expected, atol=1e-3)


def test_text_comes_back_as_it_was(gpt2):
    for line in LINES:
        assert "".join(gpt2.tokenizer.render(gpt2.tokenizer.tokenize(line))) == line
    assert "".join(each.text for each in gpt2.surprises(LINES[1])).rstrip("\n") == LINES[1]
    state = gpt2.state_after("The United States of")
    assert gpt2.next_probabilities(state).sum() == pytest.approx(1, abs=1e-3)
    gpt2.step([state], [100])
    assert gpt2.guesses(state, 1)[0][0] == "▁America"
    assert (
        gpt2.generate("The United States of", temperature=0, max_tokens=1)
        == "The United States of America"
    )
    assert gpt2.predict("The United ___ of America.", 1)[0][0] == "States"
    assert len(pickle.dumps(gpt2)) < 200


def test_commands(gpt2, model, call, write):
    write("text.txt", "The cat sat on the mat.\nmat the on sat cat The.\n")
    write("lists.tsv", "a\t1\t-1\tI red a book.\na\t2\t-1.1\tI read a book.\n")
    model.save("ngram.nw")
    assert call(f"filter hf:{NAME} text.txt --percentile 50") == ["The cat sat on the mat."]
    assert call(f"rescore hf:{NAME} lists.tsv --weight 0.5") == ["a\tI read a book."]
    ours, theirs = json.loads(call(f"compare ngram.nw hf:{NAME} text.txt --json")[0])
    assert theirs["bits_per_byte"] < ours["bits_per_byte"]
    assert (
        json.loads(call(f"eval hf:{NAME} text.txt --json")[0])["perplexity"] == theirs["perplexity"]
    )
    call(f"convert hf:{NAME} copy.nw", status=1)


def test_only_causal_models_in_safetensors_open(gpt2, tmp_path):
    sizes = {
        "hidden_size": 32,
        "num_hidden_layers": 1,
        "num_attention_heads": 1,
        "initializer_range": 0.2,
    }
    networks = {
        "causal": transformers.GPT2LMHeadModel(transformers.GPT2Config(**sizes)),
        "masked": transformers.BertForMaskedLM(transformers.BertConfig(**sizes)),
    }
    for name, network in networks.items():
        network.save_pretrained(tmp_path / name)
        gpt2.tokenizer.backend.save_pretrained(tmp_path / name)
    assert nextword.load(f"hf:{tmp_path}/causal").log_prob("Hi") < 0
    with pytest.raises(NextwordError, match="not a whole causal"):
        nextword.load(f"hf:{tmp_path}/masked")
    (tmp_path / "causal/model.safetensors").unlink()
    torch.save(networks["causal"].state_dict(), tmp_path / "causal/pytorch_model.bin")
    with pytest.raises(NextwordError, match="safetensors"):
        nextword.load(f"hf:{tmp_path}/causal")
