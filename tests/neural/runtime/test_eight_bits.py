"""Models that were converted to 8 bits, against their originals."""

import json
import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import nextword
from helpers import assert_normalised, random_sentences, reversal_pairs
from nextword import NextwordError
from nextword.neural.runtime.graphs import Graph
from nextword.storage import modelfile

onnx = pytest.importorskip("onnx")
pytest.importorskip("onnxruntime")
pytestmark = pytest.mark.slow

UNSEEN = [*random_sentences(seed=2, count=40, words=400), "", "w1 " * 200]
PAIRS = [*reversal_pairs(1, 40, "abcdef"), ("a b c d e f a b c d e f", "F E D C B A F E D C B A")]
SOURCES = [source for source, _ in PAIRS]
LANGUAGE_MODELS = {
    "lstm": ("train_rnn", {"layers": 2, "embedding": 24}),
    "gru": ("train_rnn", {"cell": "gru", "tied": False}),
    "sigmoid": ("train_rnn", {"cell": "vanilla", "activation": "sigmoid"}),
    "relu": ("train_rnn", {"cell": "vanilla", "activation": "relu"}),
    "window": ("train_window", {}),
    "window of one": ("train_window", {"window": 1, "layers": 1}),
}
TRANSLATORS = {
    "default": {},
    "plain gru": {"cell": "gru", "attention": False, "bidirectional": False, "layers": 1},
}


@pytest.fixture(scope="module")
def converted(sentences, tmp_path_factory):
    """Gives a model by name and the path of its 8-bit copy. Each is converted only once."""
    folder, originals = tmp_path_factory.mktemp("small"), {}

    def convert(name):
        if name not in originals:
            options = {"hidden": 32, "rate": 0.02, "device": "cpu"}
            if name in TRANSLATORS:
                options |= {"lines": reversal_pairs(0, 600, "abcdef"), "tokenizer": "whitespace"}
                originals[name] = nextword.train_seq2seq(epochs=8, **options, **TRANSLATORS[name])
            else:
                function, own = LANGUAGE_MODELS[name]
                originals[name] = getattr(nextword, function)(
                    lines=sentences, epochs=3, **options, **own
                )
            originals[name].quantize().save(folder / f"{name}.nw")
        return originals[name], folder / f"{name}.nw"

    return convert


@pytest.mark.parametrize("name", LANGUAGE_MODELS)
def test_a_language_model_keeps_its_scores(name, converted, sentences):
    original, path = converted(name)
    small = nextword.load(path)
    ours, theirs = (each.log_probs(UNSEEN) for each in (small, original))
    np.testing.assert_allclose(ours, theirs, rtol=0.02, atol=0.1)
    assert not np.array_equal(ours, theirs)
    assert ours.tolist() == pytest.approx([small.log_prob(line) for line in UNSEEN], abs=1e-4)
    ours, theirs = (each.evaluate(lines=UNSEEN).cross_entropy for each in (small, original))
    assert ours == pytest.approx(theirs, rel=0.005)
    assert_normalised(small, sentences)
    assert small.generate_many(3, seed=1)[0] == small.generate(seed=1)
    assert small.predict("w0 ___ w1", 1)[0][0] in dict(original.predict("w0 ___ w1", 3))
    assert small.info() == original.info() | {"bits": 8}


@pytest.mark.parametrize("name", TRANSLATORS)
def test_a_translator_keeps_its_translations_in_any_batch(name, converted):
    original, path = converted(name)
    small = nextword.load(path)
    ours, theirs = (np.array(each.translate(SOURCES)) for each in (small, original))
    assert np.mean(ours == theirs) > 0.85
    np.testing.assert_allclose(small.log_probs(PAIRS), original.log_probs(PAIRS), 0.1, 0.2)
    for options in ({}, {"beam": 3, "threads": 1}):
        alone = [small.n_best([source], 3, **options)[0] for source in SOURCES]
        assert small.n_best(SOURCES, 3, **options) == alone
    assert small.log_probs(PAIRS).tolist() == [small.log_probs([pair])[0] for pair in PAIRS]


def test_attention_is_kept(converted):
    original, path = converted("default")
    ours, theirs = (
        each.n_best(["a b c"], 1, attention=True)[0][0].attention[0]
        for each in (nextword.load(path), original)
    )
    assert (ours.source, ours.target) == (theirs.source, theirs.target)
    np.testing.assert_allclose(ours.weights, theirs.weights, atol=0.05)


def test_commands_and_the_server_do_not_need_pytorch(converted, sentences, tmp_path):
    (_, lstm), (_, translator) = converted("lstm"), converted("default")
    (text := tmp_path / "text.txt").write_text("w0 w1 w2\nw2 w1\n")
    (pairs := tmp_path / "pairs.tsv").write_text("a b\tB A\nc d\tD C\n")
    nextword.train_ngram(lines=sentences).save(ngram := tmp_path / "ngram.nw")
    mixture = tmp_path / "mixture.nw"
    commands = [
        *([name, lstm, text] for name in ("eval", "score", "correct")),
        ["predict", lstm, "w0 ___ w2"],
        ["generate", lstm],
        ["filter", lstm, text, "--percentile", "50"],
        ["mix", lstm, ngram, "--valid", text, "-o", mixture],
        ["convert", mixture, tmp_path / "smaller.nw", "--quantize", "8"],
        ["info", translator],
        *([name, translator, pairs] for name in ("eval", "score")),
        ["translate", translator, text, "--sample"],
    ]
    code = """
import json, sys
sys.modules |= dict.fromkeys(["torch", "onnx", "onnxscript"])
from fastapi.testclient import TestClient
from nextword.cli.main import run
from nextword.loading.options import OpenOptions
from nextword.web.app import create_app
from nextword.web.served_models import ServedModels
commands, models = json.loads(sys.argv[1])
assert [each for each in commands if run(each)] == []
app = create_app(ServedModels.of(models, OpenOptions()), None, None)
app.state.is_stopping = lambda: False
client = TestClient(app)
assert client.post("/v1/completions", json={"model": "lstm", "prompt": "w0"}).status_code == 200
assert client.post("/api/translate", json={"model": "default", "text": "a b"}).status_code == 200
assert run(["gradients", models[0], commands[0][2]]) == 1
"""
    arguments = json.dumps([commands, [lstm, translator]], default=str)
    done = subprocess.run([sys.executable, "-c", code, arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "nextword's neural extra" in done.stderr.splitlines()[-1]


def test_it_can_be_pickled_converted_again_and_fine_tuned(converted, sentences):
    small = nextword.load(converted("lstm")[1])
    small.origin = None
    assert pickle.loads(pickle.dumps(small)).log_prob("w0 w1") == small.log_prob("w0 w1")
    assert small.quantize() is small
    tuned = nextword.train_rnn(lines=sentences, init=small, epochs=1)
    assert tuned.log_prob("w0 w1") == pytest.approx(small.log_prob("w0 w1"), rel=0.2)


def test_mistakes_are_refused(converted):
    original, path = converted("lstm")
    with pytest.raises(NextwordError, match="can only be 8"):
        original.quantize(4)
    with pytest.raises(NextwordError, match="only on the CPU"):
        nextword.load(path, device="cuda")


@pytest.mark.parametrize("name", ["lstm", "default"])
def test_the_graphs_are_standard_onnx_and_multiply_integers(name, converted, tmp_path):
    import onnxruntime

    stored = nextword.load(converted(name)[1]).to_stored()
    for entry_point, graph in stored.settings["graphs"].items():
        content = Graph.from_settings(graph).to_onnx(stored.arrays)
        parsed = onnx.shape_inference.infer_shapes(content, strict_mode=True)
        onnx.checker.check_model(parsed)
        assert {node.domain for node in parsed.graph.node} == {""}
        options = onnxruntime.SessionOptions()
        options.optimized_model_filepath = str(tmp_path / "optimised.onnx")
        onnxruntime.InferenceSession(content, options)
        operators = {node.op_type for node in onnx.load(tmp_path / "optimised.onnx").graph.node}
        has_weights = entry_point != "compare"  # That multiplies attention's queries and keys.
        assert ("MatMulIntegerToFloat" in operators) == has_weights, entry_point
        assert "DequantizeLinear" not in operators, entry_point


@pytest.mark.parametrize(
    ("node", "message"),
    [
        (["com.example.Run", ["input0"], ["x"], {}], "unknown operator"),
        (["Loop", ["input0"], ["x"], {}], "unknown operator"),
        (["Constant", [], ["x"], {"value": {"external_data": "x.bin"}}], "unknown operator"),
        (["Identity", ["input0"], ["x"], {"value": {"external_data": "x.bin"}}], "cannot run"),
        (["Add", ["input0", "absent"], ["x"], {}], "cannot run"),
    ],
)
def test_a_graph_can_name_nothing_outside_its_file(node, message, converted, tmp_path):
    stored = nextword.load(converted("lstm")[1]).to_stored()
    settings = json.loads(json.dumps(stored.settings))
    settings["graphs"]["read"]["nodes"].append(node)
    modelfile.write(tmp_path / "changed.nw", replace(stored, settings=settings))
    with pytest.raises(NextwordError, match=message):
        nextword.load(tmp_path / "changed.nw").log_prob("w0")
