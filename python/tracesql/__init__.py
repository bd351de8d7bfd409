"""SQL over performance traces.

>>> import tracesql
>>> db = tracesql.connect("fixtures/gpu-training")
>>> db.sql("SELECT count(*) FROM events WHERE kind = $kind", {"kind": "collective"}).fetchall()
[(18,)]
"""

from ._errors import (
    AssertionFailed,
    Error,
    InputError,
    OutputError,
    QueryError,
    TraceWarning,
    UsageError,
)
from ._native import Plot, Report, Result, Session, __version__, connect

__all__ = [
    "AssertionFailed",
    "Error",
    "InputError",
    "OutputError",
    "Plot",
    "QueryError",
    "Report",
    "Result",
    "Session",
    "TraceWarning",
    "UsageError",
    "__version__",
    "connect",
]
