"""The peers that are Python libraries: `peers.py simdjson|isal|orjson PATH`."""

import sys
from pathlib import Path


def parse_only(path: Path) -> None:
    """simdjson builds its tape and no more. In pieces, a large file costs it no page faults."""
    import simdjson

    parser = simdjson.Parser()
    if path.is_dir():
        for unit in path.rglob("*.json"):
            parser.load(str(unit))
        return
    with path.open("rb") as file:
        file.readline()
        while piece := file.read(1 << 20) + file.readline():
            parser.parse(b"[" + piece.removesuffix(b"]}\n").rstrip(b",\n") + b"]")


def inflate_only(path: Path) -> None:
    from isal import igzip

    with igzip.open(path) as file:  # type: ignore[no-untyped-call, unused-ignore]
        while file.read(1 << 20):
            pass


def script(path: Path) -> None:
    """What a user would write to count the kernels or instantiations, without their nesting."""
    import gc
    import gzip

    import orjson

    gc.disable()
    count = 0
    for file in path.rglob("*.json") if path.is_dir() else [path]:
        text = gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
        for event in orjson.loads(text)["traceEvents"]:
            is_template = event.get("name") in ("InstantiateClass", "InstantiateFunction")
            count += is_template or event.get("cat") == "kernel"
    print(count)


if __name__ == "__main__":
    {"simdjson": parse_only, "isal": inflate_only, "orjson": script}[sys.argv[1]](Path(sys.argv[2]))
