import io
from xml.etree import ElementTree

import numpy as np
import pytest

import nextword
from helpers import command, reversal_pairs

pytest.importorskip("torch")
pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("error:Glyph")]

ODD = ["<script>", "$x$", r"$\frac{$", "_hidden", "a--b", "\x1b[0m"]


@pytest.fixture(scope="module")
def vectors():
    words = [*ODD, "man", "woman", "king", "queen"]
    return nextword.WordVectors(words, np.random.default_rng(0).normal(size=(len(words), 6)))


@pytest.fixture(scope="module")
def lstm(sentences):
    return nextword.train_rnn(lines=sentences, epochs=1, hidden=16)


@pytest.fixture(scope="module")
def translator():
    pairs = reversal_pairs(0, 200, ["$x$", "<b>", "c"])
    return nextword.train_seq2seq(lines=pairs, epochs=1, hidden=16, tokenizer="whitespace")


def test_labels_stay_text(vectors, lstm, translator, tmp_path):
    pictures = [
        nextword.plot_vectors(vectors),
        nextword.plot_training(dict.fromkeys(ODD, lstm)),
        nextword.plot_attention(translator, "$x$ <b>"),
    ]
    for picture in pictures:
        picture.save(tmp_path / "picture.svg")
        tags = {
            node.tag.rpartition("}")[2]
            for node in ElementTree.parse(tmp_path / "picture.svg").iter()
        }
        assert not tags & {"script", "b"}
        assert picture._repr_png_().startswith(b"\x89PNG")
        labels = picture.findobj(lambda each: hasattr(each, "get_parse_math"))
        assert {text.get_parse_math() for text in labels if "$x$" in text.get_text()} == {False}
    assert len(pictures[1].axes[0].get_legend().get_texts()) == 2 * len(ODD)


def test_the_pictures_hold_the_models_figures(lstm, translator, sentences):
    validation = nextword.plot_training(lstm).axes[0].lines[1]
    assert list(validation.get_ydata()) == [entry["valid_loss"] for entry in lstm.info()["log"]]
    curve = nextword.plot_gradients(lstm, lines=sentences, steps=5).axes[0].lines[0]
    assert list(curve.get_ydata()) == list(nextword.gradient_flow(lstm, lines=sentences, steps=5))
    (alignment,) = translator.n_best(["c <b>"], 1, attention=True)[0][0].attention
    image = nextword.plot_attention(translator, "c <b>").axes[0].images[0]
    assert np.array_equal(image.get_array(), alignment.weights)


def test_a_map_keeps_the_distances_of_points_in_a_plane():
    angles = np.array([0, 0.3, 1.5, 3, 4])
    circle = np.stack([np.cos(angles), np.zeros(5), np.sin(angles)], 1)
    points = nextword.WordVectors("abcde", circle).word_map("a", 4)
    assert list(points) == ["a", "b", "c", "e"]
    assert np.hypot(*np.subtract(points["a"], points["c"])) == pytest.approx(2 * np.sin(0.75))
    assert nextword.WordVectors("a", [[2.0]]).word_map() == {"a": (0, 0)}


def test_chinese_labels_get_a_font_or_advice(monkeypatch):
    vectors = nextword.WordVectors(["学生", "book"], np.eye(2))
    with monkeypatch.context() as patch:
        patch.setattr("matplotlib.font_manager.findSystemFonts", list)
        with pytest.raises(nextword.NextwordError, match="fonts-noto-cjk"):
            nextword.plot_vectors(vectors)
    try:
        picture = nextword.plot_vectors(vectors)
    except nextword.NextwordError:
        pytest.skip("no Chinese font is installed")
    picture.savefig(io.BytesIO())  # a missing glyph would be a warning, and so an error
    assert len(picture.axes[0].texts[0].get_fontfamily()) == 2


def test_the_command(vectors, model, tmp_path):
    vectors.save(tmp_path / "v.nw"), model.save(tmp_path / "m.nw")
    assert command("plot", "vectors", "v.nw", "king", "-o", "v.png", cwd=tmp_path).returncode == 0
    assert (tmp_path / "v.png").read_bytes().startswith(b"\x89PNG")
    assert (
        "no training curve"
        in command("plot", "training", "m.nw", "-o", "m.png", cwd=tmp_path).stderr
    )
    assert ".png or .svg" in command("plot", "vectors", "v.nw", "-o", "v.jpg", cwd=tmp_path).stderr


def test_what_a_notebook_shows(model, translator):
    (alignment,) = translator.n_best(["<b> c"], 1, attention=True)[0][0].attention
    for html in (model.surprises("w1 <b>")._repr_html_(), alignment._repr_html_()):
        assert "<b>" in "".join(ElementTree.fromstring(html).itertext())
    assert "vocabulary" in ElementTree.fromstring(model._repr_html_()).find("table")[3][0].text
    result, printed = model.evaluate(lines=["w1"]), []
    result._repr_pretty_(type("Printer", (), {"text": printed.append}), False)
    assert printed == [str(result)]
