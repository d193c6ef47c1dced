"""The choice of a device, with GPUs that are imitated."""

import pytest
import torch

import nextword
from nextword.neural.devices import choose_device

FAILURES = [
    RuntimeError("The NVIDIA driver on your system is too old (found version 11040)."),
    RuntimeError("CUDA error: no kernel image is available for execution on the device\nMore."),
    torch.cuda.DeferredCudaCallError("CUDA call failed lazily at initialization"),
    torch.OutOfMemoryError("CUDA out of memory."),
]


@pytest.fixture
def gpus(monkeypatch):
    """Gives the machine one GPU for each argument: the error that it raises, or None."""
    ones = torch.ones

    def install(*errors):
        def ones_on(*sizes, device=None, **keywords):
            if str(device).startswith("cuda") and (error := errors[torch.device(device).index]):
                raise error
            return ones(*sizes, **keywords)

        monkeypatch.setattr(torch.cuda, "device_count", lambda: len(errors))
        monkeypatch.setattr(torch, "ones", ones_on)

    return install


def test_a_gpu_that_works_is_the_default(gpus):
    gpus(None, None)
    chosen = [str(choose_device(name)) for name in (None, "cuda", "cuda:1", "cpu")]
    assert chosen == ["cuda:0", "cuda:0", "cuda:1", "cpu"]


@pytest.mark.parametrize("error", FAILURES)
def test_a_gpu_that_cannot_start(error, gpus, sentences, tmp_path):
    gpus(error)
    nextword.train_rnn(lines=sentences[:50], epochs=1, hidden=8).save(tmp_path / "model.nw")
    assert nextword.load(tmp_path / "model.nw").network.bias.is_cpu
    with pytest.raises(nextword.NextwordError, match=r"cannot start cuda:0.*--device cpu") as found:
        nextword.load(tmp_path / "model.nw", device="cuda")
    assert str(error)[:15] in str(found.value)
    assert "\n" not in str(found.value)


def test_a_rank_does_not_move_to_the_cpu_alone(gpus, monkeypatch):
    gpus(None, FAILURES[0])
    for name in ("RANK", "LOCAL_RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE"):
        monkeypatch.setenv(name, "1" if "RANK" in name else "2")
    with pytest.raises(nextword.NextwordError, match="cannot start cuda:1"):
        choose_device(None)


def test_mps_is_used_only_if_named(gpus, monkeypatch):
    gpus()
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    assert (choose_device(None).type, choose_device("mps").type) == ("cpu", "mps")
