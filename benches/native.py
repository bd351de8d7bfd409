"""Large files of rocprofv3, Perfetto and PyTorch's memory recorder, from the fixtures' scripts."""

import sys
from collections.abc import Callable
from pathlib import Path

from measure import Command

SCRIPTS = Path(__file__).resolve().parent.parent / "fixtures/src"
SAMPLE_STEPS = 500

OWNERS = "SELECT owner, sum(bytes) FROM memory_blocks WHERE at_peak GROUP BY owner"
SLICES = "SELECT name, count(*), sum(dur) FROM events GROUP BY name"
# The name of each input, and the first question to ask of it.
QUERIES = {
    "run.db": "FROM kernel_summary",
    "rocprofv3.pftrace": "FROM kernel_summary",
    "sdk.pftrace": SLICES,
    "snapshot.pickle": OWNERS,
}


def writer_of(name: str) -> Callable[[Path, int], None]:
    sys.path.append(str(SCRIPTS))
    import make_memory_snapshot
    import make_perfetto
    import make_rocm

    writers: dict[str, Callable[[Path, int], None]] = {
        "run.db": lambda path, steps: make_rocm.write_rocpd(path, steps, has_counters=False),
        "rocprofv3.pftrace": make_rocm.write_perfetto,
        "sdk.pftrace": make_perfetto.write,
        "snapshot.pickle": lambda path, steps: make_memory_snapshot.write(path, steps, 50),
    }
    return writers[name]


def grown(name: str, folder: Path, megabytes: int) -> Path:
    """Made once: a file that exists is kept."""
    out = folder / f"{megabytes}-{name}"
    if not out.exists():
        folder.mkdir(parents=True, exist_ok=True)
        write, partial = writer_of(name), out.with_suffix(".partial")
        write(partial, SAMPLE_STEPS)
        write(partial, SAMPLE_STEPS * megabytes * 10**6 // partial.stat().st_size)
        partial.rename(out)
    return out


def sqlite3_reading(database: Path, prints: bool) -> Command:
    """The columns that tracesql selects. Unless it prints them, it only counts their values."""
    sys.path.append(str(SCRIPTS))
    from make_rocm import SUFFIX, TABLES

    statements = [".output /dev/null"]
    for table in ["string", "event", "region", "memory_copy", "kernel_dispatch"]:
        names = [name for name in TABLES[table].split() if name != "correlation_id"]
        columns = ", ".join(f'"{name}"' if prints else f'count("{name}")' for name in names)
        statements.append(f"SELECT {columns} FROM rocpd_{table}{SUFFIX}")
    return ["sqlite3", "-readonly", database, *statements]


def pickle_loading(snapshot: Path) -> Command:
    """It exits without freeing what it has built."""
    script = "import os, pickle, sys; kept = pickle.load(open(sys.argv[1], 'rb')); os._exit(0)"
    return [sys.executable, "-c", script, snapshot]
