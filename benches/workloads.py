"""Grows small traces into large ones, by repeating their events later in time."""

import gzip
import json
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

MB = 1_000_000
# Each repeat gets its own, so that launches, kernels and flows stay paired.
ID_KEYS = ("correlation", "External id")


def gpu_trace(seed: Path, out: Path, megabytes: int, rank: int = 0) -> Path:
    """One event on each line. Made once: a file that exists is kept."""
    if out.exists():
        return out
    text = seed.read_bytes()
    header = json.loads(gzip.decompress(text) if seed.suffix == ".gz" else text)
    events = [event for event in header.pop("traceEvents") if "ts" in event]
    header.setdefault("distributedInfo", {})["rank"] = rank
    timed = [event for event in events if event["ph"] != "M"]
    span = max(e["ts"] + e.get("dur", 0) for e in timed) - min(e["ts"] for e in timed)
    partial = out.with_suffix(".partial")
    partial.parent.mkdir(parents=True, exist_ok=True)
    with partial.open("w") as file:
        file.write(json.dumps(header)[:-1] + ', "traceEvents": [\n')
        file.write(",\n".join(map(json.dumps, events)))
        repeat = 1
        while file.tell() < megabytes * MB:
            later = (shifted(event, repeat * round(span + 100), repeat << 24) for event in timed)
            file.write("".join(",\n" + json.dumps(event) for event in later))
            repeat += 1
        file.write("\n]}\n")
    return partial.rename(out)


def shifted(event: dict[str, Any], microseconds: int, ids: int) -> dict[str, Any]:
    moved = {**event, "ts": round(event["ts"] + microseconds, 3)}
    if isinstance(event.get("id"), int):
        moved["id"] += ids
    if args := event.get("args"):
        moved["args"] = args | {key: args[key] + ids for key in ID_KEYS if key in args}
    return moved


def packed(plain: Path) -> Path:
    out = plain.with_suffix(".json.gz")
    if not out.exists():
        with plain.open("rb") as source, gzip.open(out, "wb", compresslevel=6) as target:
            shutil.copyfileobj(source, target)
    return out


def ranks(seed: Path, out: Path, count: int, megabytes: int) -> Path:
    """The ranks differ only in their number."""
    first = gpu_trace(seed, out / "rank0.json", megabytes).read_bytes()
    for rank in range(1, count):
        if not (path := out / f"rank{rank}.json").exists():
            path.write_bytes(first.replace(b'"rank": 0', b'"rank": %d' % rank, 1))
    return out


def build_folder(seed: Path, out: Path, megabytes: int) -> Path:
    """Copies of the seed's traces. The names repeat, as those of a real build's headers do."""
    if not out.exists():
        units = [path for path in sorted(seed.rglob("*.json")) if is_clang_trace(path)]
        copies = -(-megabytes * MB // sum(unit.stat().st_size for unit in units))
        for copy in range(copies):
            (folder := out / f"part{copy}").mkdir(parents=True)
            for number, unit in enumerate(units):
                shutil.copy(unit, folder / f"{number}-{unit.name}")
    return out


def is_clang_trace(path: Path) -> bool:
    return b'"ExecuteCompiler"' in path.read_bytes()


def size(path: Path) -> int:
    return sum(map(os.path.getsize, path.rglob("*.json") if path.is_dir() else [path]))


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def read_varint(data: bytes, at: int) -> tuple[int, int]:
    if data[at] < 128:
        return data[at], at + 1
    rest, end = read_varint(data, at + 1)
    return data[at] & 127 | rest << 7, end


def fields(message: bytes) -> Iterator[tuple[int, bytes, bytes]]:
    """The number, the value and the whole encoding of each field of a protobuf message."""
    at = 0
    while at < len(message):
        tag, start = read_varint(message, at)
        match tag & 7:
            case 0:
                end = read_varint(message, start)[1]
            case 2:
                length, start = read_varint(message, start)
                end = start + length
            case fixed:
                end = start + (8 if fixed == 1 else 4)
        yield tag >> 3, message[start:end], message[at:end]
        at = end


def nested(number: int, message: bytes) -> bytes:
    return varint(number << 3 | 2) + varint(len(message)) + message


def xplane(seed: Path, out: Path, megabytes: int) -> Path:
    planes, lines, events, offset_ps = 1, 3, 4, 2
    a_minute_ps = 60 * 10**12

    def later(event: bytes, repeat: int) -> bytes:
        parts = list(fields(event))
        start = sum(read_varint(value, 0)[0] for number, value, _ in parts if number == offset_ps)
        rest = b"".join(whole for number, _, whole in parts if number != offset_ps)
        return nested(events, rest + varint(offset_ps << 3) + varint(start + repeat * a_minute_ps))

    def grown(message: bytes, path: list[int], repeats: int) -> bytes:
        parts = list(fields(message))
        inner = [value for number, value, _ in parts if number == path[0]]
        if path == [events]:
            middle = [later(event, repeat) for repeat in range(repeats) for event in inner]
        else:
            middle = [nested(path[0], grown(part, path[1:], repeats)) for part in inner]
        before = [whole for number, _, whole in parts if number < path[0]]
        after = [whole for number, _, whole in parts if number > path[0]]
        return b"".join(before + middle + after)

    if not out.exists():
        space, path = seed.read_bytes(), [planes, lines, events]
        per_repeat = len(grown(space, path, 2)) - len(grown(space, path, 1))
        out.parent.mkdir(parents=True, exist_ok=True)
        out.write_bytes(grown(space, path, megabytes * MB // per_repeat + 1))
    return out
