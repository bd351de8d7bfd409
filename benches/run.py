#!/usr/bin/env python3
"""Benchmarks a release build, beside the peers that are installed. See docs/performance.md."""

import argparse
import importlib.util
import shutil
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import damage
import machines
import native
import workloads
from measure import Command, once, report, side_by_side

HERE = Path(__file__).resolve().parent
FIXTURES = HERE.parent / "fixtures"

# The later columns need the events nested and linked, which no peer but Perfetto does.
GPU_SQL = "SELECT count(*), sum(dur), count(op_id), max(depth) FROM events WHERE cat = 'kernel'"
BUILD_SQL = """SELECT sum(n), count(*), max(own) FROM (
  SELECT template_pattern(detail), count(*) AS n, sum(self_dur) AS own
  FROM events WHERE kind = 'instantiation' GROUP BY 1)"""

SUMMARIES = {
    "gpu": "gpu_timeline kernel_summary op_summary module_summary steps iterations roofline",
    "build": "compile_units template_groups instantiation_summary headers",
}
OTHER_VIEWS = {
    "gpu": "kernels ops launches idle_gaps collectives collective_skew allocations diffs gemms "
    "op_costs call_stacks",
    "build": "compile_phases instantiations includes codegen_functions build_diff",
}
DIAGNOSIS_VIEWS = [
    *["step_spans", "critical_path", "critical_path_summary", "host_syncs", "queue_lengths"],
    *["memcpys", "memcpy_bandwidth", "finding_events", "findings"],
    "what_if((SELECT id, 0.5 AS factor FROM kernels))",
    "interval_union(kernels, trace_id, device)",
]
WORKLOAD_VIEWS = (
    "annotations annotation_summary python_summary inference_steps step_times graph_kernels runs "
    "step_diffs stragglers peak_allocations cost_coverage step_costs"
)
ADVICE_VIEWS = (
    "template_blame include_blame pch_candidates precompiled_files parse_costs "
    "constant_evaluations instantiation_summary headers compile_units step_traces link_phases"
)
REPORTS = {
    "gpu": "summary gpu gemms collectives iterations roofline diff diagnose",
    "build": "summary build",
}


def made(make: Callable[..., Path], *arguments: object) -> Path:
    """In another process: the peak memory of this one would count for all that it starts."""
    with ProcessPoolExecutor(1) as process:
        return process.submit(make, *arguments).result()


class Benchmarks:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.binary: Path = options.binary.resolve()
        self.runs: int = options.runs
        self.mb: int = options.mb
        self.work: Path = options.work / f"{options.trace.name}-{options.clang.name}"

    def gpu(self, mb: int) -> Path:
        return made(workloads.gpu_trace, self.options.trace, self.work / f"gpu-{mb}.json", mb)

    def build(self, mb: int) -> Path:
        return made(workloads.build_folder, self.options.clang, self.work / f"build-{mb}", mb)

    def ranks(self, count: int) -> Path:
        folder = self.work / f"ranks-{count}-{self.mb // 10}"
        return made(workloads.ranks, self.options.trace, folder, count, self.mb // 10)

    def jobs(self) -> list[tuple[str, Path, str]]:
        return [("gpu", self.gpu(self.mb), GPU_SQL), ("build", self.build(self.mb), BUILD_SQL)]

    def query(self, path: Path, sql: str, *flags: str) -> Command:
        return [self.binary, path, "--format", "csv", "-c", sql, *flags]

    def view(self, path: Path, name: str, *flags: str) -> Command:
        """Every column of every row is computed, but none is written."""
        return self.query(path, f"EXPLAIN ANALYZE FROM {name}", *flags)

    def peers(self) -> None:
        for name, path, sql in [
            *self.jobs(),
            ("gzip", made(workloads.packed, self.gpu(self.mb)), GPU_SQL),
        ]:
            commands: dict[str, Command] = {
                peer: [sys.executable, HERE / "peers.py", peer, path]
                for peer in ["isal" if name == "gzip" else "simdjson", "orjson"]
                if importlib.util.find_spec(peer)
            }
            if name != "build" and (perfetto := shutil.which("trace_processor_shell")):
                slices = "SELECT count(*), sum(dur) FROM slice WHERE category = 'kernel'"
                commands["Perfetto"] = [perfetto, "-Q", slices, path]
            if name == "build" and (analyzer := shutil.which("ClangBuildAnalyzer")):
                commands["ClangBuildAnalyzer"] = [analyzer, "--all", path, self.work / "cba.bin"]
            commands["tracesql"] = self.query(path, sql)
            commands["tracesql, 1 thread"] = self.query(path, sql, "--threads", "1")
            # The script frees gigabytes, and in a virtual machine that slows whatever runs next.
            script = {"orjson": commands.pop("orjson")} if "orjson" in commands else {}
            results = side_by_side(commands, self.runs) | side_by_side(script, 1)
            report(f"{name}, {workloads.size(path) / 1e6:.0f} MB on disk", results)
            count = results["tracesql"].stdout.splitlines()[1].split(",")[0]
            if "orjson" in results and results["orjson"].stdout.strip() != count:
                raise SystemExit(f"tracesql counts {count}, the script {results['orjson'].stdout}")

    def views(self) -> None:
        for name, path, sql in self.jobs():
            commands = {"the job's query": self.query(path, sql)}
            for view in f"{SUMMARIES[name]} {OTHER_VIEWS[name]}".split():
                commands[view] = self.view(path, view)
            report(f"{name}: views from a cold start", side_by_side(commands, self.runs))
            print(f"\n{name}: once decoded")
            for view in SUMMARIES[name].split():
                script = f"{sql};\n.timer on\n" + f"EXPLAIN ANALYZE FROM {view};" * 3 + "SELECT 1"
                lines = once(self.query(path, script)).stderr.splitlines()
                times = [line for line in lines if line.endswith(" s")]
                print(f"  {view:28} first {times[0]}, again {times[2]}")

    def diagnosis(self) -> None:
        path = self.gpu(self.mb)
        commands = {"the job's query": self.query(path, GPU_SQL)}
        commands |= {view.split("(")[0]: self.view(path, view) for view in DIAGNOSIS_VIEWS}
        commands["diagnose"] = [self.binary, path, "-r", "diagnose"]
        commands["diagnose, a tenth"] = [self.binary, self.gpu(self.mb // 10), "-r", "diagnose"]
        report("the diagnosis from a cold start", side_by_side(commands, self.runs))

    def serving(self) -> None:
        path = self.gpu(self.mb)
        commands = {"the job's query": self.query(path, GPU_SQL)}
        commands |= {view: self.view(path, view) for view in WORKLOAD_VIEWS.split()}
        report("the views of workloads from a cold start", side_by_side(commands, self.runs))

    def builds(self) -> None:
        path = self.build(self.mb)
        commands = {"the job's query": self.query(path, BUILD_SQL)}
        commands |= {view: self.view(path, view) for view in ADVICE_VIEWS.split()}
        commands["-r build"] = [self.binary, path, "-r", "build"]
        report("the views of builds from a cold start", side_by_side(commands, self.runs))
        large, limit = self.build(10 * self.mb), ("--memory-limit", "400MB")
        commands = {view: self.view(large, view, *limit) for view in ADVICE_VIEWS.split()}
        report("at ten times the size, with --memory-limit 400MB", side_by_side(commands, 1))

    def limit(self) -> None:
        for name, path in [("gpu", self.ranks(50)), ("build", self.build(10 * self.mb))]:
            print(f"\n{name}, {workloads.size(path) / 1e6:.0f} MB, with --memory-limit 400MB")
            actions = [("-c", f"FROM {view}") for view in SUMMARIES[name].split()]
            for action in actions + [("-r", name) for name in REPORTS[name].split()]:
                command: Command = [self.binary, path, "--format", "csv", *action]
                limited, free = once([*command, "--memory-limit", "400MB"]), once(command)
                if sorted(limited.stdout.splitlines()) != sorted(free.stdout.splitlines()):
                    raise SystemExit(f"{action} gives other rows under the limit")
                print(
                    f"  {action[1]:28} {limited.seconds:7.2f} s {limited.megabytes:5.0f} MB,"
                    f" each file read {limited.bytes_read / workloads.size(path):.1f} times;"
                    f" without the limit {free.seconds:7.2f} s {free.megabytes:5.0f} MB"
                )

    def scale(self) -> None:
        for make, sql in [(self.gpu, GPU_SQL), (self.build, BUILD_SQL)]:
            commands = {f"{mb} MB": self.query(make(mb), sql) for mb in (self.mb, 10 * self.mb)}
            report(f"{make.__name__} at ten times the size", side_by_side(commands, self.runs))

    def xplane(self) -> None:
        seed = self.options.xplane
        profile = made(workloads.xplane, seed, self.work / f"{seed.parent.name}-{seed.name}", 100)
        paths = {"JSON": self.gpu(self.mb), "xplane": profile}
        sql = "SELECT count(*), max(depth) FROM events"
        results = side_by_side({k: self.query(path, sql) for k, path in paths.items()}, self.runs)
        report(f"an xplane of {workloads.size(profile) / 1e6:.0f} MB", results)
        for name, result in results.items():
            events = int(result.stdout.splitlines()[1].split(",")[0])
            print(f"  {name:28} {events / result.seconds / 1e6:7.2f} million events a second")

    def formats(self) -> None:
        for name, sql in {"JSON": "FROM kernel_summary", **native.QUERIES}.items():
            large, small = (
                self.gpu(mb) if name == "JSON" else made(native.grown, name, self.work, mb)
                for mb in (self.mb, self.mb // 10)
            )
            commands = {"tracesql": self.query(large, sql), "a tenth": self.query(small, sql)}
            commands["with args"] = self.query(large, "SELECT count(args) FROM events")
            if name == "run.db":
                commands["sqlite3, printing"] = native.sqlite3_reading(large, prints=True)
                commands["sqlite3, counting"] = native.sqlite3_reading(large, prints=False)
            if name == "snapshot.pickle":
                commands["pickle.load"] = native.pickle_loading(large)
            results = side_by_side(commands, self.runs)
            report(f"{name}, {workloads.size(large) / 1e6:.0f} MB", results)
            events = int(once(self.query(large, "SELECT count(*) FROM events")).stdout.split()[1])
            rate = events / results["tracesql"].seconds / 1e6
            print(f"  {events:,} events, {rate:.2f} million a second")

    def damage(self) -> None:
        paths = {
            name: made(damage.made, name, self.work, self.mb // 10) for name in damage.PATTERNS
        }
        paths = {"a PyTorch trace": self.gpu(self.mb // 10)} | paths
        sql = "SELECT count(*) FROM events"
        results = side_by_side({k: self.query(path, sql) for k, path in paths.items()}, self.runs)
        report(f"damaged files of {self.mb // 10} MB", results)

    def fixtures(self) -> None:
        """Little but start-up and planning."""
        tables = once([self.binary, "--format", "csv", "-c", "SHOW TABLES"]).stdout.splitlines()
        views = [line.split(",")[2] for line in tables if ",public," in line]
        for name, path in [
            ("gpu", FIXTURES / "gpu-training"),
            ("build", FIXTURES / "clang/before"),
        ]:
            commands = {view: self.query(path, f"FROM {view}") for view in views}
            commands |= {f"-r {it}": [self.binary, path, "-r", it] for it in REPORTS[name].split()}
            results = side_by_side(commands, self.runs)
            slowest = sorted(results.items(), key=lambda item: -item[1].seconds)[:20]
            report(f"the slowest on {path.name}", dict(slowest))

    def python(self) -> None:
        """Needs the wheel in the Python that runs this script."""

        def code(text: str, *arguments: str | Path) -> Command:
            return [sys.executable, "-c", f"import sys, tracesql; {text}", *arguments]

        ask = "print(*tracesql.connect(sys.argv[2:]).sql(sys.argv[1]).fetchall())"
        commands: dict[str, Command] = {
            "the program": [self.binary, "-c", "SELECT 1"],
            "the wheel's command": [sys.executable, "-m", "tracesql", "-c", "SELECT 1"],
            "the module": code(ask, "SELECT 1"),
            "Python alone": [sys.executable, "-c", ""],
        }
        if importlib.util.find_spec("duckdb"):
            commands["duckdb"] = [sys.executable, "-c", "import duckdb; duckdb.execute('SELECT 1')"]
        report("SELECT 1", side_by_side(commands, self.runs))
        packed = ("gzip", made(workloads.packed, self.gpu(self.mb)), GPU_SQL)
        for name, path, sql in [*self.jobs(), packed]:
            commands = {"the program": self.query(path, sql), "the module": code(ask, sql, path)}
            report(name, side_by_side(commands, self.runs))

    def cluster(self) -> None:
        for path, sql in [
            (self.ranks(16), "FROM kernel_summary"),
            (self.ranks(16), machines.MILLION_GROUPS),
            (self.build(self.mb), "FROM template_groups"),
        ]:
            print(f"\n{sql} over {workloads.size(path) / 1e6:.0f} MB")
            machines.one_worker_and_two(self.binary, self.query(path, sql), self.work, self.runs)
        print("\nthe client of a million groups")
        for count in (8, 16, 32):
            command = self.query(self.ranks(count), machines.MILLION_GROUPS)
            print(f"  {count} ranks: {machines.client_memory(self.binary, command, self.work)}")

    def bucket(self) -> None:
        """Run it through tests/s3/serve.py."""
        machines.bucket(self.binary, self.ranks(16), self.runs)


def main() -> None:
    names = ["peers", "views", "diagnosis", "serving", "limit", "scale", "xplane", "formats"]
    names += ["builds", "damage", "fixtures", "python", "cluster", "bucket"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("benchmarks", nargs="+", choices=names)
    parser.add_argument("--trace", type=Path, default=FIXTURES / "gpu-training/rank0.json.gz")
    parser.add_argument("--clang", type=Path, default=FIXTURES / "clang/before")
    parser.add_argument("--xplane", type=Path, default=FIXTURES / "jax-cpu/host.xplane.pb")
    parser.add_argument("--mb", type=int, default=500, help="the size to grow the inputs to")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--work", type=Path, default=Path(tempfile.gettempdir(), "tracesql-bench"))
    options = parser.parse_args()
    for name in options.benchmarks:
        getattr(Benchmarks(options), name)()


if __name__ == "__main__":
    main()
