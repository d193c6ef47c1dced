"""Without the private interfaces of PyTorch and sacreBLEU, the results are the same."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from sacrebleu.metrics import BLEU, CHRF

import nextword
from nextword.neural import torch_internals
from nextword.neural.devices import training_dtype
from nextword.neural.layers import basic
from nextword.neural.seq2seq.sacrebleu_internals import subset_scorer


def test_without_the_fused_optimiser(sentences, monkeypatch):
    def log_probs():
        return nextword.train_rnn(lines=sentences, epochs=1, hidden=16).log_probs(sentences[:20])

    expected = log_probs()
    monkeypatch.delattr(torch, "_fused_adamw_")
    np.testing.assert_allclose(log_probs(), expected, rtol=1e-4)


@torch.no_grad()
def test_without_the_onednn_product(monkeypatch):
    inputs, weight = torch.randn(300, 100), torch.randn(50, 100)
    expected = basic.linear(inputs, weight)
    monkeypatch.setattr(torch.ops, "mkldnn", SimpleNamespace())
    monkeypatch.setattr(basic, "_HAS_ONEDNN", torch_internals.has_onednn_linear())
    torch.testing.assert_close(basic.linear(inputs, weight), expected, atol=1e-4, rtol=1e-4)


def test_without_the_check_for_bfloat16(monkeypatch):
    monkeypatch.delattr(torch.cpu, "_is_avx512_bf16_supported")
    assert training_dtype(torch.device("cpu")) == torch.float32


@pytest.mark.parametrize("metric", [BLEU(), CHRF()], ids=["bleu", "chrf"])
def test_without_the_halves_of_corpus_score(metric, sentences):
    references = sentences[:40]
    translations = [f"{line} w1" for line in references]
    public = SimpleNamespace(corpus_score=metric.corpus_score)
    found, expected = (
        subset_scorer(each, translations, references)(range(5, 30)) for each in (public, metric)
    )
    assert 0 < found == expected < 100
