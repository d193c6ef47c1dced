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


@pytest.fixture
def lmplz(write, capfd):
    def output(flags, text):
        run([*flags.split(), "--text", str(write("text.txt", text))])
        return capfd.readouterr().out

    return output


@pytest.mark.parametrize(
    "flags",
    [
        "--prune=0 0 1",
        "--prun=0 0 1 --discount_fallback=0.5 1 1.5",
        "--prune 0 0 1 --minimum_block 8K --sort_block=64M --block_count 2 --renumber",
        "--prune 0 0 1 --interpolate_unigrams --vocab_pad 2",
    ],
)
def test_flags_that_change_nothing(lmplz, sentences, flags):
    text = "\n".join(sentences[:50])
    assert lmplz(f"-o 3 {flags}", text) == lmplz("-o 3 --prune 0 0 1", text)


def test_the_verbose_header(lmplz, tmp_path):
    assert lmplz("-o 2 --verbose_header", "a b\n\nc\n") == (
        f"# Input file: {tmp_path.resolve() / 'text.txt'}\n# Token count: 3\n"
        "# Smoothing: Modified Kneser-Ney\n" + lmplz("-o 2", "a b\n\nc\n")
    )


@pytest.mark.parametrize(
    ("flags", "unknown", "share"),
    [("", 1 / 8, 1 / 8), ("--interpolate_unigrams 0", 1 / 2, 0), ("--vocab_pad 10", 0.05, 0.05)],
)
def test_where_the_discounted_probability_goes(lmplz, flags, unknown, share):
    entries = reference.parse_arpa(lmplz(f"-o 2 {flags}", "a b\n"))
    found = [10 ** entries[gram][0] for gram in [("<unk>",), ("b",), ("a", "b")]]
    assert found == pytest.approx([unknown, 1 / 6 + share, 1 / 2 + (1 / 6 + share) / 2])


def test_a_form_feed_is_part_of_a_word(lmplz):
    expected = lmplz("-o 1", "Xa aY<s> a\n").replace("X", "\f").replace("Y", "\v")
    assert set(lmplz("-o 1", "\fa a\v<s> a\n").split("\n")) == set(expected.split("\n"))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-o 2", "line 2: <unk> is not allowed"),
        ("", "required: -o"),
        ("-o 2 --collapse_values", "not supported: --collapse_values"),
        ("-o 2 --vocab_pad 9 --interpolate_unigrams 0", "needs interpolated unigrams"),
        ("-o 2 -S lots", "not a size"),
        ("-o 2 --prune 1 0", "decreases"),
        ("-o 2 --discount_fallback 1.5", "from 0 to its count"),
    ],
)
def test_mistakes_are_refused(write, flags, message):
    with pytest.raises(NextwordError, match=message):
        run([*flags.split(), "--text", str(write("text.txt", "a\nb <unk>\n"))])
