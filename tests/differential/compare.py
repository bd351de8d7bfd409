#!/usr/bin/env python3
"""Run seeded random queries in tracesql and in DuckDB, and print those whose rows differ.

Each runs plainly, under a small memory limit and on two workers with and without --peers. A
refusal is no difference, unless it is unclear or comes in only some of these ways. Needs `pip install duckdb`.
"""

import argparse
import math
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import duckdb
from queries import Query, query
from traces import DEFINITIONS, TABLES, write_traces

sys.path.append(str(Path(__file__).resolve().parents[2] / "benches"))
from loopback import free_addresses, workers

# So many queries share their tables.
BATCH = 100
UNCLEAR = re.compile(
    r"internal error|panicked|bug in|physical plan|optimizer rule|outer_ref|utf8|int64|there is no col",
    re.IGNORECASE,
)

Rows = list[tuple[Any, ...]]


def answers(command: list[str], folder: Path, queries: list[str]) -> Iterator[Path | str]:
    """The file with each query's rows, or its error. A script ends at an error, so the rest is run anew."""
    folder.mkdir()
    done = 0
    while done < len(queries):
        files = [folder / f"{place}.parquet" for place in range(done, len(queries))]
        copies = "".join(f"COPY ({sql}) TO '{file}';\n" for sql, file in zip(queries[done:], files))
        run = subprocess.run(
            command, input=DEFINITIONS + copies, capture_output=True, text=True, check=False
        )
        written = [file for file in files if file.exists()]
        yield from written
        done += len(written)
        if done < len(queries):
            message = re.sub(r"^error: (\S+:\d+: )?", "", run.stderr.strip().split("\n")[0])
            yield (
                message
                if run.returncode == 1
                else f"panicked, with status {run.returncode}: {message}"
            )
            done += 1


def is_same_cell(ours: Any, theirs: Any) -> bool:
    if isinstance(ours, float) and isinstance(theirs, float):
        return math.isclose(ours, theirs, rel_tol=1e-9)
    return bool(ours == theirs)


def is_same(ours: Rows, theirs: Rows, is_ordered: bool) -> bool:
    if not is_ordered:
        ours, theirs = (
            sorted(rows, key=lambda row: [(c is None, c) for c in row]) for rows in (ours, theirs)
        )
    return len(ours) == len(theirs) and all(
        all(map(is_same_cell, a, b)) for a, b in zip(ours, theirs)
    )


def fault_of(
    peer: duckdb.DuckDBPyConnection, asked: Query, wanted: Rows, got: dict[str, Path | str]
) -> str | None:
    refusals = {way: answer for way, answer in got.items() if isinstance(answer, str)}
    for way, answer in got.items():
        if isinstance(answer, Path):
            rows = peer.read_parquet(str(answer)).fetchall()
            if not is_same(rows, wanted, asked.is_ordered):
                return (
                    f"{way}: {len(rows)} rows {rows[:8]}\n  DuckDB: {len(wanted)} rows {wanted[:8]}"
                )
        # Whether a value overflows can depend on the order of the rows.
        elif UNCLEAR.search(answer) or (len(refusals) < len(got) and "overflow" not in answer):
            return f"{way}: {answer}"
    return None


def compare(
    binary: Path, folder: Path, seeds: list[int], ways: dict[str, list[str]], tally: Counter[str]
) -> None:
    (traces := folder / "traces").mkdir(parents=True)
    write_traces(traces, seeds[0] // BATCH)
    command = [str(binary), str(traces)]
    peer = duckdb.connect(config={"threads": 1})
    for name, file in zip(
        TABLES, answers(command, folder / "tables", [f"FROM {name}" for name in TABLES])
    ):
        peer.execute(f"CREATE TABLE {name} AS FROM read_parquet(?)", [str(file)])
    # DuckDB's optimiser has faults of its own, and its plain plans are the meaning.
    peer.execute("PRAGMA disable_optimizer")
    asked: list[tuple[int, Query, Rows]] = []
    for seed in seeds:
        try:
            asked.append((seed, made := query(seed), peer.execute(made.sql).fetchall()))
        except duckdb.Error:
            tally["refused by DuckDB"] += 1
    texts = [made.sql for _, made, _ in asked]
    results = [list(answers(command + flags, folder / way, texts)) for way, flags in ways.items()]
    for (seed, made, wanted), got in zip(asked, zip(*results)):
        if fault := fault_of(peer, made, wanted, dict(zip(ways, got))):
            print(f"seed {seed}: {made.sql}\n  {fault}", flush=True)
            tally["wrong"] += 1
        elif isinstance(got[0], str):
            tally["refused: " + re.sub(r"\d+", "N", got[0])[:100]] += 1
        else:
            tally["same"] += 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--seed", type=int, default=0, help="of the first query")
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument(
        "--plain", action="store_true", help="leave out the memory limit and the workers"
    )
    arguments = parser.parse_args()
    binary, tally = arguments.binary.resolve(), Counter[str]()
    seeds = range(arguments.seed, arguments.seed + arguments.count)
    addresses = free_addresses(0 if arguments.plain else 4)
    with (
        tempfile.TemporaryDirectory() as root,
        workers(binary, Path(root), addresses[:2], []) as gathered,
        workers(binary, Path(root), addresses[2:], addresses[2:]) as shuffled,
    ):
        others = {"limited": ["--memory-limit", "50MB"], "workers": gathered, "peers": shuffled}
        ways: dict[str, list[str]] = {"plain": []} | ({} if arguments.plain else others)
        for batch in sorted({seed // BATCH for seed in seeds}):
            compare(
                binary,
                Path(root) / str(batch),
                [seed for seed in seeds if seed // BATCH == batch],
                ways,
                tally,
            )
    for outcome, number in tally.most_common():
        print(f"{number:6} {outcome}")
    sys.exit(1 if tally["wrong"] or tally["same"] < arguments.count / 2 else 0)


if __name__ == "__main__":
    main()
