"""Damaged and hostile Trace Event files, each a pattern repeated between two sound records."""

from collections.abc import Callable
from pathlib import Path

RECORD = '{"ph":"X","cat":"cpu_op","name":"aten::mm","pid":1,"tid":1,"ts":%d,"dur":1%s},\n'
SOUND = RECORD % (1, "")

PATTERNS: dict[str, Callable[[int], str]] = {
    "sound": lambda n: RECORD % (n, ""),
    "a new layout in each": lambda n: RECORD % (n, f',"k{n}":1'),
    "a new thread in each": lambda n: (RECORD % (n, "")).replace('"tid":1', f'"tid":{n % 5000}'),
    "a repair in each": lambda n: RECORD % (n, ',"a":NaN'),
    "every other broken": lambda n: RECORD % (n, ',"a":"b"c"' * (n % 2)),
    "open arrays of records": lambda n: RECORD % (n, "") if n % 500 else '{"ph":"X","a":[',
    '{"a":': lambda _: '{"a":',
    '{"ph":"X","a":': lambda _: '{"ph":"X","a":',
    "deep and wide": lambda _: '{"a":[' + "1," * 500,
    "closed, without ph": lambda _: "!" + '{"a":' * 100 + f'"{"x" * 5000}"' + "}" * 100,
    "{": lambda _: "{",
    '{"': lambda _: '{"',
    "[": lambda _: "[",
    "{},": lambda _: "{},",
    ",": lambda _: ",",
    "control characters": lambda n: RECORD % (n, ',"a":"' + "\t" * 1000 + '"'),
}


def made(name: str, folder: Path, megabytes: int) -> Path:
    """Made once: a file that exists is kept."""
    path = folder / f"damage-{list(PATTERNS).index(name)}-{megabytes}.json"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        pattern, size = PATTERNS[name], 0
        parts: list[str] = []
        while size < megabytes * 10**6:
            parts.append("".join(map(pattern, range(len(parts) * 1000, (len(parts) + 1) * 1000))))
            size += len(parts[-1])
        path.write_text(f'{{"traceEvents":[{SOUND}{"".join(parts)}\n{SOUND[:-2]}]}}')
    return path
