#!/usr/bin/env python3
"""Run a command while SeaweedFS serves S3 on loopback, with one empty bucket, `test`.

    tests/s3/serve.py cargo test

`weed` must be on the path. The command finds the endpoint in TRACESQL_TEST_S3.
"""

import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import ExitStack
from pathlib import Path

HOST = "127.0.0.1"
KEYS = {"accessKey": "test-key", "secretKey": "test-secret"}
SERVICES = ("master", "volume", "filer", "s3")
PATIENCE_S = 120


def free_ports() -> dict[str, int]:
    """A port for each option of `weed server` that names one."""
    names = [f"{service}.port{kind}" for service in SERVICES for kind in ("", ".grpc")]
    with ExitStack() as held:
        return {
            name: held.enter_context(socket.create_server((HOST, 0))).getsockname()[1]
            for name in names
        }


def start(folder: Path, ports: dict[str, int]) -> subprocess.Popen[bytes]:
    identity = {
        "name": "test",
        "credentials": [KEYS],
        "actions": ["Admin", "Read", "Write", "List"],
    }
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    options = [f"-dir={folder}", f"-ip={HOST}", "-s3", "-s3.config=s3.json", "-s3.port.iceberg=0"]
    options += ["-master.telemetry=false", "-master.volumeSizeLimitMB=1000", "-volume.max=50"]
    options += [f"-{name}={port}" for name, port in ports.items()]
    with (folder / "log").open("wb") as log:
        return subprocess.Popen(["weed", "server", *options], cwd=folder, stdout=log, stderr=log)


def is_ready(ports: dict[str, int]) -> bool:
    """Makes the bucket by writing a file into it, which shows that the volumes are up too."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    file = f"http://{HOST}:{ports['filer.port']}/buckets/test/ready"
    try:
        opener.open(
            urllib.request.Request(file, data=bytes(10_000), method="PUT"), timeout=10
        ).close()
        opener.open(urllib.request.Request(file, method="DELETE"), timeout=10).close()
        opener.open(f"http://{HOST}:{ports['s3.port']}/status", timeout=10).close()
    except OSError:
        return False
    return True


def main() -> int:
    # Or the server would outlive this script.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    ports = free_ports()
    with tempfile.TemporaryDirectory() as folder, start(Path(folder), ports) as server:
        try:
            deadline = time.monotonic() + PATIENCE_S
            while not is_ready(ports):
                if server.poll() is not None or time.monotonic() > deadline:
                    sys.exit(f"SeaweedFS did not start:\n{Path(folder, 'log').read_text()}")
                time.sleep(0.2)
            endpoint = f"http://{HOST}:{ports['s3.port']}"
            return subprocess.run(
                sys.argv[1:], env={**os.environ, "TRACESQL_TEST_S3": endpoint}, check=False
            ).returncode
        finally:
            server.kill()


if __name__ == "__main__":
    sys.exit(main())
