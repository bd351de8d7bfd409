"""Links and buckets, against a server on loopback."""

import functools
import os
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
import tracesql

COUNT = "SELECT count(*) FROM kernels"


class Handler(SimpleHTTPRequestHandler):
    """Serves a folder, and takes an object as a store does."""

    def do_PUT(self):
        with open(self.translate_path(self.path), "wb") as file:
            file.write(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(200)
        self.send_header("ETag", "tag")
        self.end_headers()


@pytest.fixture
def serve(monkeypatch):
    for name in list(os.environ):
        if name.startswith("AWS_") or name.upper().endswith("_PROXY"):
            monkeypatch.delenv(name)
    servers = []

    def start(folder):
        handler = functools.partial(Handler, directory=folder)
        servers.append(ThreadingHTTPServer(("127.0.0.1", 0), handler))
        threading.Thread(target=servers[-1].serve_forever, daemon=True).start()
        return f"http://127.0.0.1:{servers[-1].server_port}"

    yield start
    for server in servers:
        server.shutdown()


def test_a_link_is_a_trace(serve, db):
    link = serve("fixtures/gpu-training") + "/rank0.json.gz?signature=x"
    with tracesql.connect(link) as linked:
        assert linked.sql(COUNT).fetchall() == db.sql(f"{COUNT} WHERE trace_id = 0").fetchall()


def test_a_session_takes_up_settings_that_were_mended(serve, monkeypatch, db, tmp_path):
    (tmp_path / "bucket").mkdir()
    monkeypatch.setenv("AWS_ENDPOINT", serve(tmp_path))
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "key")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "secret")
    with pytest.raises(tracesql.InputError, match="AWS_ALLOW_HTTP"):
        db.attach("s3://bucket/t.json")
    monkeypatch.setenv("AWS_ALLOW_HTTP", "true")
    db.sql("SELECT 7 AS n").save("s3://bucket/n.csv")
    assert (tmp_path / "bucket/n.csv").read_text() == "n\n7\n"
