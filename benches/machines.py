"""The benchmarks of workers and of an object store, all on loopback."""

import os
import shlex
import statistics
import tempfile
from pathlib import Path

from loopback import Relay, free_addresses, workers
from measure import Command, Measured, once, report, side_by_side

# The low half of an id numbers the events of a trace. Each group has rows of several traces.
MILLION_GROUPS = """SELECT (100000 * trace_id + id % 4294967296) % 1000000 AS key, count(*), sum(dur)
  FROM events GROUP BY 1 ORDER BY 3 DESC, 1 LIMIT 10"""


def one_worker_and_two(binary: Path, query: Command, root: Path, runs: int) -> None:
    results: dict[int, list[tuple[Measured, Measured]]] = {1: [], 2: []}
    for count in [1, 2] * runs:
        addresses = free_addresses(count)
        with workers(binary, root, addresses, addresses) as flags:
            results[count].append((once([*query, *flags]), once([*query, *flags])))
    for count, pairs in results.items():
        first, again = (statistics.median(run.seconds for run in runs) for runs in zip(*pairs))
        print(f"  {count} worker(s) of one thread    first {first:.3f} s, again {again:.3f} s")
    addresses = free_addresses(2)
    relays = [Relay(address) for address in addresses]
    with workers(binary, root, addresses, [relay.address for relay in relays]) as flags:
        once([*query, *flags])
    for name, words in [("to", "to"), ("from", "from"), ("peers", "between")]:
        print(f"  {sum(relay.byte_counts[name] for relay in relays):,} bytes {words} the workers")


def client_memory(binary: Path, query: Command, root: Path) -> str:
    peaks = []
    for name in ("with", "without"):
        addresses = free_addresses(2)
        with workers(binary, root, addresses, addresses if name == "with" else []) as flags:
            peaks.append(f"{once([*query, *flags]).megabytes:.0f} MB {name} --peers")
    return ", ".join(peaks)


def bucket(binary: Path, ranks: Path, runs: int) -> None:
    endpoint, key, secret = os.environ["TRACESQL_TEST_S3"], "test-key", "test-secret"
    os.environ.update(AWS_ENDPOINT=endpoint, AWS_ALLOW_HTTP="true")
    os.environ.update(AWS_ACCESS_KEY_ID=key, AWS_SECRET_ACCESS_KEY=secret)
    curl = ["curl", "--silent", "--fail", "--noproxy", "*", "--aws-sigv4", "aws:amz:us-east-1:s3"]
    curl += ["--user", f"{key}:{secret}", "--header", "x-amz-content-sha256: UNSIGNED-PAYLOAD"]
    urls = {file: f"{endpoint}/test/ranks/{file.name}" for file in ranks.iterdir()}
    for file, url in urls.items():
        once([*curl, "--upload-file", file, url])
    query = [str(binary), "--format", "csv", "-c", "FROM kernel_summary"]
    with tempfile.TemporaryDirectory() as folder:
        download = [
            *curl,
            "--parallel",
            "--output-dir",
            folder,
            "--remote-name-all",
            *urls.values(),
        ]
        both = f"{shlex.join(download)} && {shlex.join([*query, folder])}"
        commands: dict[str, Command] = {
            "curl, then from disk": ["sh", "-c", both],
            "from the bucket": [*query, "s3://test/ranks"],
            "from disk": [*query, ranks],
        }
        report(f"kernel_summary over {len(urls)} ranks", side_by_side(commands, runs))
