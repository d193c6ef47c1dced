import pytest

from nextword.cli.main import run


@pytest.fixture
def call(capsys, monkeypatch, tmp_path):
    """Runs a command line in this process and a scratch folder, and gives the lines printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("nextword.cli.main.show_progress", lambda: None)

    def call(line, status=0):
        assert run(line.split()) == status
        return capsys.readouterr().out.splitlines()

    return call
