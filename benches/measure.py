"""Wall time, peak memory and bytes read of whole processes, on Linux."""

import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

Command = Sequence[str | Path]


@dataclass(frozen=True)
class Measured:
    seconds: float
    megabytes: float
    stdout: str
    stderr: str
    bytes_read: int


def once(command: Command) -> Measured:
    with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr)
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        seconds = time.perf_counter() - start
        bytes_read = int(Path(f"/proc/{process.pid}/io").read_text().split()[1])
        _, status, usage = os.wait4(process.pid, 0)
        stdout.seek(0)
        stderr.seek(0)
        if status:
            raise SystemExit(f"{[str(word)[:80] for word in command]} failed: {stderr.read()}")
        megabytes = usage.ru_maxrss * 1024 / 1e6
        return Measured(seconds, megabytes, stdout.read(), stderr.read(), bytes_read)


def side_by_side(commands: Mapping[str, Command], runs: int) -> dict[str, Measured]:
    """Each one's median run. They take turns, as a shared machine's speed drifts."""
    results: dict[str, list[Measured]] = {name: [] for name in commands}
    for _ in range(runs):
        for name, command in commands.items():
            results[name].append(once(command))

    def median(all_runs: list[Measured]) -> Measured:
        middle = statistics.median_low(run.seconds for run in all_runs)
        return next(run for run in all_runs if run.seconds == middle)

    return {name: median(all_runs) for name, all_runs in results.items()}


def report(title: str, results: Mapping[str, Measured]) -> None:
    """The ratios are to the first."""
    print(f"\n{title}")
    first = next(iter(results.values()))
    for name, result in results.items():
        ratio = result.seconds / first.seconds
        print(f"  {name:28} {result.seconds:7.3f} s {ratio:6.2f}x {result.megabytes:7.0f} MB")
