import pytest

import reference
from helpers import assert_same_entries, command
from nextword import NextwordError
from nextword.compat.lmplz import run


def test_streams_and_line_rules():
    text = "a b\r\n\n<s> b\rc <unk>\ta </s>\n \nx<s> a b"
    result = command(
        "lmplz", "-o", 3, "-S", "80%", "-T", "/absent", "", "--skip_symbols", stdin=text
    )
    sentences = [["a", "b"], [], ["b", "c", "a"], [], ["x<s>", "a", "b"]]
    assert_same_entries(reference.parse_arpa(result.stdout), reference.kneser_ney(sentences, 3))
    assert "--limit_vocab_file" in command("lmplz", "--help").stdout


def test_pruning_and_a_limited_vocabulary(sentences, write, tmp_path):
    listed = {f"w{rank}" for rank in range(0, 300, 2)}
    files = {
        "--text": write("text.txt", "\n".join(sentences)),
        "--limit_vocab_file": write("words.txt", "\n".join(listed)),
        "--arpa": tmp_path / "any.name",
    }
    flags = [f"{name}={path}" for name, path in files.items()]
    run(["-o3", "--prune", "0", "0", "1", "--discount_fallback", "--vocab_estimate", "9", *flags])
    expected = reference.kneser_ney(
        [line.split() for line in sentences],
        3,
        lambda gram, count: count > (len(gram) == 3) and {*gram} <= listed | {"<s>", "</s>"},
    )
    assert_same_entries(reference.parse_arpa(files["--arpa"].read_text()), expected)


def test_given_fallback_discounts_are_used(write, capfd):
    run(["-o", "1", "--discount_fallback", "0.2", "--text", str(write("text.txt", "a\n"))])
    assert 10 ** reference.parse_arpa(capfd.readouterr().out)["<unk>",][0] == pytest.approx(0.2 / 3)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-o 2", "line 2: <unk> is not allowed"),
        ("", "required: -o"),
        ("-o 2 --vocab_pad 9", "not supported: --vocab_pad"),
        ("-o 2 -S lots", "not a size"),
        ("-o 2 --prune 1 0", "decreases"),
        ("-o 2 --discount_fallback 1.5", "from 0 to its count"),
    ],
)
def test_mistakes_are_refused(write, flags, message):
    with pytest.raises(NextwordError, match=message):
        run([*flags.split(), "--text", str(write("text.txt", "a\nb <unk>\n"))])
