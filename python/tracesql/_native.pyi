from collections.abc import Iterator, Mapping, Sequence
from os import PathLike
from typing import Any, Literal, Protocol, SupportsFloat, SupportsIndex, TypeAlias, final

__all__ = ["Plot", "Report", "Result", "Session", "__version__", "connect", "main"]
__version__: str

class _Profile(Protocol):
    def export_chrome_trace(self, path: str, /) -> object: ...

class _ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...

_Path: TypeAlias = str | PathLike[str]
_Trace: TypeAlias = _Path | _Profile
_Traces: TypeAlias = _Trace | Sequence[_Trace] | Mapping[str, _Trace | Sequence[_Trace]]
_Parameters: TypeAlias = Mapping[str, _Path | SupportsIndex | SupportsFloat | None]

def main() -> int: ...
def connect(
    *traces: _Traces,
    threads: int | None = None,
    memory_limit: int | str | None = None,
    strict: bool = False,
    device: _Path | int | None = None,
    roof: str | None = None,
    compute_frac: float | None = None,
    dialects: _Path | Sequence[_Path] | None = None,
    workers: str | Sequence[str] | None = None,
) -> Session:
    """Opens a session on files, folders, globs or finished profiles. Keywords are as the flags."""

@final
class Session:
    """Attached traces, and SQL over them. Several threads may use one session."""

    def attach(self, trace: _Traces, label: str | None = None) -> None:
        """Attaches a trace, which is read when a query needs it."""
    def detach(self, which: _Path | SupportsIndex) -> int:
        """Detaches by `trace_id`, label, name, path or folder. Returns how many traces went."""
    def reload(self) -> None:
        """Makes later queries read the attached files again."""
    def close(self) -> None:
        """Frees the traces and removes the temporary files."""
    def sql(self, text: str, params: _Parameters | None = None) -> Result:
        """Runs statements, and gives the last one's result. `params` has the values of `$name`."""
    def register(self, name: str, data: _ArrowStream) -> None:
        """Makes a table of a copy of a frame of pandas, Polars, pyarrow or DuckDB."""
    def report(self, name: str, params: _Parameters | None = None) -> Report:
        """Runs a built-in report, such as `summary` or `diagnose`."""
    def run(self, script_path: _Path, params: _Parameters | None = None) -> Report:
        """Runs a saved script, once, and keeps its results."""
    def __enter__(self) -> Session: ...
    def __exit__(self, *_exception: object) -> None: ...

@final
class Result:
    """A planned query. It runs when its rows are asked for, and again each time."""

    @property
    def columns(self) -> list[str]:
        """The names of the columns."""
    def fetchall(self) -> list[tuple[Any, ...]]:
        """All the rows."""
    def fetchone(self) -> tuple[Any, ...] | None:
        """The first row, if there is one."""
    def __iter__(self) -> Iterator[tuple[Any, ...]]: ...
    # These are Any, since the libraries need not be installed.
    def arrow(self) -> Any:
        """A `pyarrow.Table`."""
    def pl(self) -> Any:
        """A `polars.DataFrame`."""
    def df(self) -> Any:
        """A `pandas.DataFrame`, in which integers with NULLs stay integers."""
    def save(self, path: _Path, format: str | None = None) -> None:
        """Writes the rows to a file, as `-o` does."""
    def plot(
        self,
        kind: Literal["roofline", "bar", "line", "timeline", "flame"],
        title: str | None = None,
    ) -> Plot:
        """Draws the rows."""
    def __arrow_c_schema__(self) -> object: ...
    def __arrow_c_stream__(self, requested_schema: object | None = None) -> object: ...
    def _repr_html_(self) -> str: ...
    def _repr_mimebundle_(self, **_options: object) -> dict[str, str]: ...

@final
class Report:
    """The results of a report or script. `str` gives text, and a notebook shows the page."""

    def save(self, path: _Path, format: str | None = None) -> None:
        """Writes a file in the format of its extension, such as `.html` or `.md`, else as text."""
    def _repr_html_(self) -> str: ...

@final
class Plot:
    """A picture of a result."""

    def save(self, path: _Path) -> None:
        """Writes a `.svg`, `.png`, `.pdf` or `.html` file."""
    def _repr_svg_(self) -> str: ...
