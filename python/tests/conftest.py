import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
import tracesql

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(autouse=True)
def in_the_checkout(monkeypatch):
    monkeypatch.chdir(ROOT)


@pytest.fixture
def db():
    with tracesql.connect(ROOT / "fixtures/gpu-training") as session:
        yield session


def run(*arguments, check=False, **options):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(
        command, check=check, capture_output=True, text=True, timeout=60, **options
    )


@pytest.fixture
def program():
    """Runs the `tracesql` command."""
    return lambda *arguments, **options: run("-m", "tracesql", *arguments, **options)


@pytest.fixture
def script():
    """Runs code in an interpreter of its own, which must end well. Returns its lines."""

    def run_script(code, **options):
        done = run("-c", "import tracesql\n" + textwrap.dedent(code), **options)
        assert done.returncode == 0, done.stderr
        return done.stdout.splitlines()

    return run_script
