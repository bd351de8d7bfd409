"""Worker processes on loopback, and a relay that counts the bytes between them and a client."""

import contextlib
import os
import secrets
import socket
import subprocess
import threading
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def workers(binary: Path, root: Path, count: int) -> Iterator[list[str]]:
    """Their addresses. Each has one thread, and nothing decoded."""
    os.environ["TRACESQL_TOKEN"] = secrets.token_hex()
    command = [str(binary), "--worker", "127.0.0.1:0", "--root", str(root), "--threads", "1"]
    processes = [subprocess.Popen(command, stderr=subprocess.PIPE, text=True) for _ in range(count)]
    try:
        yield [process.stderr.readline().split()[-1] for process in processes if process.stderr]
    finally:
        for process in processes:
            process.kill()
            process.wait()


class Relay:
    """Passes one connection on to a worker."""

    def __init__(self, worker: str) -> None:
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self.listener.getsockname()[1]}"
        self.byte_counts = {"to": 0, "from": 0}
        threading.Thread(target=self.serve, args=(worker,), daemon=True).start()

    def serve(self, address: str) -> None:
        host, port = address.split(":")
        client, worker = self.listener.accept()[0], socket.create_connection((host, int(port)))
        threading.Thread(target=self.copy, args=(client, worker, "to"), daemon=True).start()
        self.copy(worker, client, "from")

    def copy(self, source: socket.socket, target: socket.socket, direction: str) -> None:
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                self.byte_counts[direction] += len(data)
                target.sendall(data)
