"""No command loses data: not on a full disk, not through its output's name, and not by a kill."""

import io
import os
import subprocess
import sys

import pytest

import nextword
from nextword.cluster.scratch import scratch_in
from nextword.storage import files, outputs

posix = pytest.mark.skipif(os.name != "posix", reason="it needs a POSIX shell")


@pytest.fixture
def shell(model, sentences, write, tmp_path):
    model.save(tmp_path / "m.nw")
    write("a.txt", "\n".join(sentences) + "\n")

    def shell(line):
        script = f'nextword() {{ "{sys.executable}" -m nextword "$@"; }}; {line}'
        return subprocess.run(["bash", "-c", script], cwd=tmp_path, capture_output=True, text=True)

    return shell


@posix
@pytest.mark.parametrize(
    "line", ["score m.nw a.txt", "filter m.nw a.txt --annotate", "count a.txt"]
)
def test_a_full_disk_is_an_error_even_without_buffering(shell, line):
    result = shell(f"ulimit -f 4; PYTHONUNBUFFERED=1 nextword {line} > out")
    assert result.returncode == 1
    assert "The output is cut short" in result.stderr


def test_short_writes_to_a_stream_are_completed():
    class Slow(io.RawIOBase):
        content = b""

        def write(self, data):
            self.content += bytes(data[:3])
            return len(data[:3])

    outputs.write_to(stream := Slow(), [b"abcdefgh", b"", b"ij"])
    assert stream.content == b"abcdefghij"


@posix
def test_a_descriptor_is_written_and_never_replaced(shell, write):
    log = write("log", "before\n")
    counts = shell("nextword count a.txt --order 1").stdout
    shell("nextword count a.txt --order 1 -o /dev/stdout >> log")
    shell("nextword count a.txt --order 1 -o /dev/fd/3 3>> log")
    assert "not a file" in shell("nextword convert m.nw /dev/stdout >> log").stderr
    assert log.read_text() == "before\n" + 2 * counts


@posix
@pytest.mark.parametrize("end", ["a.txt >> a.txt", "-o a.txt < a.txt"])
def test_a_redirected_input_is_not_an_output(shell, end, tmp_path):
    before = (tmp_path / "a.txt").read_bytes()
    assert "is also an input" in shell(f"nextword filter m.nw --annotate {end}").stderr
    assert (tmp_path / "a.txt").read_bytes() == before


@pytest.mark.parametrize(
    "line",
    [
        "count a.txt --vocab v -o v",
        "count . -o v",
        "train ngram a.txt --vocab v -o v",
        "train vectors a.txt --init v -o v",
        "train rnn a.txt --valid v -o v",
        "train window a.txt --vectors v -o v",
        "train seq2seq a.txt a.txt --valid a.txt v -o v",
        "train classifier v -o v",
        "filter m.nw a.txt --against v -o v",
        "rescore m.nw a.txt --dev a.txt v -o v",
        "correct v a.txt -o v",
        "mix m.nw m.nw --valid v -o v",
        "prune v --size 9 -o v",
        "convert v v",
        "gradients m.nw v -o v",
        "plot training m.nw v -o v",
    ],
)
def test_no_input_is_overwritten(call, write, caplog, line):
    precious = write("v", "precious")
    call(line, status=1)
    assert "is also an input" in caplog.text
    assert precious.read_text() == "precious"


def test_a_name_that_ends_in_a_slash_makes_no_file(call, model, caplog, tmp_path):
    call("count a.txt -o out/", status=1)
    assert "names a folder" in caplog.text
    with pytest.raises(nextword.NextwordError, match="names a folder"):
        model.save("out/")
    assert not (tmp_path / "out").exists()


def test_what_a_killed_run_left_is_cleared_but_not_what_a_live_one_uses(tmp_path):
    script = """if True:
        import sys
        from nextword.cluster.scratch import scratch_in
        from nextword.storage import outputs
        def pieces():
            yield b"half"
            print(flush=True)
            sys.stdin.read()
        with scratch_in("."):
            outputs.write("out[1].txt", pieces())
    """

    def names_after_another_run():
        with scratch_in(tmp_path):
            outputs.write(tmp_path / "out[1].txt", [b"whole"])
        return [path.name for path in tmp_path.iterdir()]

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path, **pipes) as process:
        process.stdout.readline()
        assert len(names_after_another_run()) == 3
        process.kill()
        process.wait()
    assert names_after_another_run() == ["out[1].txt"]


@posix
def test_a_pipe_that_claims_to_be_seekable_is_read_as_it_arrives(monkeypatch, tmp_path):
    class WindowsPipe(io.BufferedReader):
        def seekable(self):
            return True

        def read(self, size=-1):
            raise AssertionError("this would wait for a whole block")

    os.mkfifo(pipe := tmp_path / "pipe")
    writer = os.open(pipe, os.O_RDWR)
    os.write(writer, b"one short line\n")
    monkeypatch.setattr(
        files, "open", lambda path, *_, **__: WindowsPipe(io.FileIO(path)), raising=False
    )
    assert next(files.read_chunks(pipe)) == b"one short line\n"
    os.close(writer)
