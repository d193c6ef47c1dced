"""Trained networks compute in float32, and say so plainly when memory runs out."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event

import numpy as np
import pytest
import torch
from torch.overrides import TorchFunctionMode

import nextword
from nextword.neural.runtime.inference import inference, reporting_memory

SAVED = Path(__file__).parents[2] / "fixtures" / "version2"
LINES = ["one two three four five"] * 3
USES = {
    "eval": ("rnn", lambda model: model.evaluate(lines=LINES)),
    "score": ("window", lambda model: model.log_probs(LINES)),
    "blank": ("rnn-gru", lambda model: model.predict("one ___ three")),
    "generate": ("rnn", lambda model: model.generate_many(2, max_tokens=5)),
    "surprises": ("rnn", lambda model: model.surprises(LINES[0])),
    "translate": ("seq2seq", lambda model: model.n_best(LINES, 2, attention=True)),
    "score pairs": ("seq2seq", lambda model: model.log_probs([("a", "b")])),
}
PRODUCTS = {"linear", "matmul", "lstm", "gru", "lstm_cell", "gru_cell"}


def precisions():
    return torch.backends.cuda.matmul.fp32_precision, torch.backends.cudnn.rnn.fp32_precision


class AtProducts(TorchFunctionMode):
    """Calls `action` before each matrix product."""

    def __init__(self, action):
        self.action = action

    def __torch_function__(self, function, types, args=(), kwargs=None):
        if function.__name__ in PRODUCTS:
            self.action()
        return function(*args, **kwargs or {})


def exhaust_memory(*_, **__):
    torch.empty(1 << 60, dtype=torch.uint8)


@pytest.fixture
def reduced_precision():
    torch.set_float32_matmul_precision("medium")
    yield
    torch.set_float32_matmul_precision("highest")


@pytest.mark.parametrize(("name", "use"), USES.values(), ids=USES)
def test_no_product_may_use_tf32(name, use, reduced_precision):
    model, seen = nextword.load(SAVED / f"{name}.nw"), set()
    with AtProducts(lambda: seen.update(precisions())):
        use(model)
    assert seen == {"ieee"}
    assert precisions() == ("tf32", "tf32")
    assert torch.get_float32_matmul_precision() == "medium"
    assert torch.backends.cudnn.allow_tf32


def test_scores_do_not_depend_on_the_programs_precision(sentences, request):
    model = nextword.train_window(lines=sentences[:100], epochs=1, hidden=64)
    expected = model.log_probs(sentences[:30])
    request.getfixturevalue("reduced_precision")
    np.testing.assert_array_equal(model.log_probs(sentences[:30]), expected)


@pytest.mark.slow
def test_settings_that_were_inherited_still_are():
    code = """
import torch
from nextword.neural.runtime.inference import inference
settings = torch.backends.cuda.matmul, torch.backends.cudnn.rnn
def inherited():
    torch.backends.fp32_precision = "ieee"
    found = [each.fp32_precision for each in settings]
    torch.backends.fp32_precision = "tf32"
    return found
before = inherited()
inference(int)()
assert inherited() == before
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_one_thread_does_not_restore_tf32_under_another():
    before, entered, other_left = precisions(), Event(), Event()

    @inference
    def longer():
        entered.set()
        other_left.wait(60)
        return precisions()

    @inference
    def shorter(pool):
        future = pool.submit(longer)
        entered.wait(60)
        return future

    with ThreadPoolExecutor(1) as pool:
        future = shorter(pool)
        other_left.set()
        assert future.result() == ("ieee", "ieee")
    assert precisions() == before


@pytest.mark.parametrize(
    ("name", "use"),
    [*USES.values(), ("rnn", lambda model: nextword.gradient_flow(model, lines=LINES, steps=2))],
    ids=[*USES, "gradients"],
)
def test_out_of_memory_in_use(name, use):
    model, before = nextword.load(SAVED / f"{name}.nw"), precisions()
    expected = pytest.raises(nextword.NextwordError, match="not enough memory")
    with AtProducts(exhaust_memory), expected:
        use(model)
    assert precisions() == before


@pytest.mark.parametrize("step", ["torch.tensor", "torch.zeros", "torch.nn.Module.to"])
@pytest.mark.parametrize("name", ["rnn", "seq2seq"])
def test_out_of_memory_in_loading_is_not_damage(name, step, monkeypatch):
    monkeypatch.setattr(step, exhaust_memory)
    with pytest.raises(MemoryError, match=r"^There is not enough memory"):
        nextword.load(SAVED / f"{name}.nw")


def test_out_of_memory_in_training():
    with AtProducts(exhaust_memory), pytest.raises(nextword.NextwordError, match="--batch"):
        nextword.train_rnn(lines=LINES, epochs=1, hidden=8)


@pytest.mark.parametrize(
    "message",
    [
        "DefaultCPUAllocator: not enough memory: you tried to allocate 8 bytes.",
        "CUDA error: out of memory",
        "CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`",
        "MPS backend out of memory (MPS allocated: 9 GB)",
        "std::bad_alloc",
    ],
)
def test_out_of_memory_on_other_machines(message):
    with pytest.raises(MemoryError), reporting_memory():
        raise RuntimeError(message)


def test_other_errors_are_left_alone():
    with pytest.raises(RuntimeError, match="size"), reporting_memory():
        torch.ones(2) @ torch.ones(3)
