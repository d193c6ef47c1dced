import mimetypes
from pathlib import Path

from fastapi.testclient import TestClient

from nextword.core.errors import NotEnoughMemoryError
from nextword.web import app
from nextword.web.served_models import ServedModels

TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}


def test_the_page_has_its_types_whatever_the_system_says(monkeypatch):
    mimetypes.init()
    for suffix in TYPES:  # The registry of Windows is read into this table.
        monkeypatch.setitem(mimetypes.types_map, suffix, "text/plain")
    client = TestClient(app.create_app(ServedModels({}), None, None))
    files = Path(app.__file__).with_name("page").iterdir()
    for address, suffix in [("/", ".html"), *((f"/page/{f.name}", f.suffix) for f in files)]:
        assert client.get(address).headers["Content-Type"].partition(";")[0] == TYPES[suffix]


def test_a_lack_of_memory_is_not_the_clients_fault(model, monkeypatch):
    def fail(*_):
        raise NotEnoughMemoryError("There is not enough memory.")

    with ServedModels({"model": model}) as served:
        monkeypatch.setattr(type(model), "start_state", fail)
        response = TestClient(app.create_app(served, None, None)).post(
            "/api/suggest", json={"text": ""}
        )
    assert (response.status_code, response.json()["error"]["message"][-7:]) == (503, "memory.")
