"""Run a wav2vec2 recogniser on WAV files, and save its output for `nextword decode`.

    python examples/transcribe.py clip.wav other.wav -o clips.npz

This needs the `pretrained` extra, and downloads the recogniser on its first run.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from scipy.io import wavfile
from scipy.signal import resample_poly
from transformers import AutoModelForCTC, AutoProcessor

RATE = 16_000


def samples_of(path: Path) -> np.ndarray:
    rate, samples = wavfile.read(path)
    mono = samples.reshape(len(samples), -1).mean(1)
    return resample_poly(mono, RATE, rate)  # The processor normalises the volume.


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("clips", type=Path, nargs="+")
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--recogniser", default="facebook/wav2vec2-base-960h")
    given = parser.parse_args()
    processor = AutoProcessor.from_pretrained(given.recogniser)
    network = AutoModelForCTC.from_pretrained(given.recogniser, use_safetensors=True)
    with torch.inference_mode():
        inputs = (
            processor(audio=samples_of(clip), sampling_rate=RATE, return_tensors="pt")
            for clip in given.clips
        )
        logits = [network(**each).logits[0].numpy() for each in inputs]
    np.savez(
        given.output,
        logits=np.concatenate(logits),
        lengths=list(map(len, logits)),
        ids=[clip.stem for clip in given.clips],
        labels=processor.tokenizer.convert_ids_to_tokens(range(network.config.vocab_size)),
    )


if __name__ == "__main__":
    main()
