"""The steps of docs/speech.md, on real output of wav2vec2, and on the recogniser itself."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import nextword

EXAMPLE = Path(__file__).parents[3] / "examples" / "transcribe.py"


def test_each_step_lowers_the_error_rate(data, call):
    def rates(model, name="earnings"):
        return json.loads(call(f"decode {model} {data}/ctc/{name}.npz --json")[0])["wer"]

    flags = "--tokenizer whitespace --order 4"
    call(f"train ngram {data}/wiki/en-train.txt {flags} --prune 0 0 1 -o wiki.nw")
    call(f"train ngram {data}/ctc/earnings.train.txt {flags} -o calls.nw")
    call("mix wiki.nw calls.nw --weights 0.3 0.7 --merge -o mixed.nw")
    general, mixed = rates("wiki.nw"), rates("mixed.nw")
    assert general["greedy"] - 6 > general["with_model"] > mixed["with_model"] + 1
    assert rates("wiki.nw", "librispeech")["with_model"] < 6.3


@pytest.mark.slow
def test_from_a_clip_to_its_text(call, tmp_path):
    hub = pytest.importorskip("huggingface_hub")
    if not shutil.which("flite"):
        pytest.skip("flite, which speaks the clip, is not installed")
    try:
        hub.hf_hub_download("facebook/wav2vec2-base-960h", "model.safetensors")
    except Exception as error:
        pytest.skip(f"the recogniser cannot be downloaded: {error}")
    text = "our revenue grew in the fourth quarter of the year"
    subprocess.run(["flite", "-voice", "rms", "-t", text, "-o", "clip.wav"], check=True)
    subprocess.run([sys.executable, EXAMPLE, "clip.wav", "-o", "clip.npz"], check=True)
    nextword.train_ngram(lines=[text, "the forth bridge"]).save("model.nw")
    assert call("decode model.nw clip.npz --ids") == [f"clip\t{text.upper()}"]
