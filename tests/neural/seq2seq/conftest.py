import pytest

import nextword
from helpers import reversal_pairs


@pytest.fixture(
    scope="session",
    params=[
        {},
        {"cell": "gru", "encoder_layers": 2, "layers": 3},
        {"attention": False, "bidirectional": False, "residual": False},
    ],
    ids=["default", "gru", "plain"],
)
def unsure(request):
    """Barely trained, so that many translations compete."""
    pairs = reversal_pairs(0, 100, "abc")
    return nextword.train_seq2seq(
        lines=pairs, tokenizer="whitespace", epochs=2, hidden=16, device="cpu", **request.param
    )
