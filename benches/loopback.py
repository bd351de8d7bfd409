"""Worker processes on loopback, and a relay that counts the bytes between them and a client."""

import contextlib
import itertools
import os
import secrets
import socket
import subprocess
import threading
from collections import Counter
from collections.abc import Iterator
from pathlib import Path


def free_addresses(count: int) -> list[str]:
    with contextlib.ExitStack() as held:
        listeners = [
            held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [f"127.0.0.1:{listener.getsockname()[1]}" for listener in listeners]


@contextlib.contextmanager
def workers(
    binary: Path, root: Path, addresses: list[str], peers: list[str]
) -> Iterator[list[str]]:
    """The flags of their client. Each has one thread, and nothing decoded."""
    os.environ.setdefault("TRACESQL_TOKEN", secrets.token_hex())
    command = [str(binary), "--root", str(root), "--threads", "1"]
    command += [f"--peers={peer}" for peer in peers]
    processes = [
        subprocess.Popen([*command, "--worker", address], stderr=subprocess.PIPE)
        for address in addresses
    ]
    try:
        for process in processes:
            if process.stderr and b"listens" not in (line := process.stderr.readline()):
                raise SystemExit(f"a worker did not start: {line.decode()}")
        yield ["--workers", ",".join(peers or addresses)]
    finally:
        for process in processes:
            process.kill()
            process.wait()


class Relay:
    """Passes connections on to a worker. It counts the bytes of the first, which is the client's."""

    def __init__(self, worker: str) -> None:
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self.listener.getsockname()[1]}"
        self.byte_counts = Counter[str]()
        threading.Thread(target=self.serve, args=(worker,), daemon=True).start()

    def serve(self, address: str) -> None:
        host, port = address.split(":")
        for names in itertools.chain([("to", "from")], itertools.repeat(("peers", "peers"))):
            ends = [self.listener.accept()[0], socket.create_connection((host, int(port)))]
            for name, way in zip(names, (ends, ends[::-1])):
                threading.Thread(target=self.copy, args=(*way, name), daemon=True).start()

    def copy(self, source: socket.socket, target: socket.socket, name: str) -> None:
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                self.byte_counts[name] += len(data)
                target.sendall(data)
