import json
import signal
import subprocess

import pytest

import nextword
from helpers import COMMAND, command, posix_only, same_arrays

pytest.importorskip("torch")


@posix_only
def test_interrupt_resume_and_use(sentences, write, tmp_path):
    corpus, model = write("corpus.txt", "\n".join(sentences)), write("model.nw", "the old model")
    training = [
        "train",
        "rnn",
        corpus,
        "--epochs",
        "12",
        "--hidden",
        "32",
        "--no-tied",
        "-o",
        model,
    ]
    with subprocess.Popen([*COMMAND, *training], stderr=subprocess.PIPE, text=True) as process:
        assert any("validation perplexity" in line for line in process.stderr)
        process.send_signal(signal.SIGTERM)
        assert "--resume" in process.stderr.read()
        assert process.wait() == 130
    assert model.read_text() == "the old model"
    assert "Add --resume" in command(*training).stderr
    assert "tokens/s" in command(*training, "--resume").stderr
    assert sorted(tmp_path.iterdir()) == [corpus, model]
    assert same_arrays(
        nextword.load(model), nextword.train_rnn(corpus, epochs=12, hidden=32, tied=False)
    )

    assert "running text" in command("eval", model, corpus).stdout
    assert "does not know 1 of the 2" in command("predict", model, "w0 novel").stderr
    picture = tmp_path / "flow.svg"
    (flow,) = json.loads(
        command("gradients", model, corpus, "--steps", 9, "--json", "-o", picture).stdout
    )
    assert len(flow["norms"]) == 10
    assert "<svg" in picture.read_text()
    nextword.train_rnn(corpus, epochs=1, cell="gru").save(tmp_path / "gru.nw")
    table = command("gradients", model, tmp_path / "gru.nw", corpus, "--steps", 9).stdout
    assert table.splitlines()[-1].split()[:2] == ["9", f"{flow['norms'][9]:.2e}"]
    assert "gru.nw" in table
