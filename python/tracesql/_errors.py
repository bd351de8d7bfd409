"""The exceptions and the warning. Each names `tracesql` as its module, for tracebacks."""


class Error(Exception):
    """The base of all that tracesql raises. Its text is the command line's."""

    __module__ = "tracesql"


class InputError(Error):
    """A trace, script, table or worker could not be read."""

    __module__ = "tracesql"


class QueryError(Error):
    """A statement or dot command is wrong, or could not be run."""

    __module__ = "tracesql"


class AssertionFailed(Error):
    """The condition of an `assert` in SQL did not hold."""

    __module__ = "tracesql"


class OutputError(Error):
    """A file could not be written."""

    __module__ = "tracesql"


class UsageError(Error, TypeError, ValueError):
    """An argument has a wrong type or value, or the session can no longer be used."""

    __module__ = "tracesql"


class TraceWarning(UserWarning):
    """Something was repaired, skipped or left unknown; or a hint at what a trace lacks."""

    __module__ = "tracesql"

    severity: str = "warning"
    """`warning` or `hint`."""
    code: str | None = None
    """As in the table `problems`."""
    path: str | None = None
    """The file that it is about."""
