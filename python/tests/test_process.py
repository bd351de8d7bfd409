"""Nothing ends or hangs the interpreter. A hang shows as the time-out of `script`."""

import ctypes
import errno
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pexpect
import pyarrow
import pytest
import tracesql

ENDLESS = "FROM range(1000000000000000)"
SLOW = f"SELECT count(*) {ENDLESS} WHERE value % 7 = 8"


@pytest.mark.parametrize(
    "call",
    [
        f"db.sql('{SLOW}').fetchall()",
        f"db.sql('CREATE TABLE t AS {SLOW}')",
        f"repr(db.sql('{SLOW}'))",
        f"db.sql('{SLOW}').plot('bar')",
        f"db.sql('{ENDLESS}').save('out.csv')",
        f"db.sql(\"COPY ({ENDLESS}) TO 'out.csv'\")",
        f"collections.deque(db.sql('{ENDLESS}'), 0)",
        f"pyarrow.table(db.sql('{SLOW}'))",
        f"db.register('t', db.sql('{ENDLESS} WHERE value % 100000 = 0 OR value < 9000'))",
        "db.run('slow.sql')",
        "db.attach('pipe')",
    ],
)
def test_ctrl_c_stops_the_work_and_keeps_the_session(call, script, tmp_path):
    (tmp_path / "slow.sql").write_text(SLOW)
    os.mkfifo(tmp_path / "pipe")
    code = f"""
        import collections, os, signal, threading, pyarrow
        signal.signal(signal.SIGINT, signal.default_int_handler)
        db = tracesql.connect(threads=1)
        # It needs the GIL to fire.
        threading.Timer(0.7, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            {call}
        except KeyboardInterrupt:
            print(db.sql("SELECT 1").fetchall())
    """
    assert script(code, cwd=tmp_path) == ["[(1,)]"]
    assert sorted(os.listdir(tmp_path)) == ["pipe", "slow.sql"]


def test_ctrl_c_leaves_the_query_of_another_thread_alone(script):
    code = f"""
        import os, signal, threading
        signal.signal(signal.SIGINT, signal.default_int_handler)
        db, stopped = tracesql.connect(), threading.Event()
        def other():
            rows = iter(db.sql("FROM range(100000)"))
            os.kill(os.getpid(), signal.SIGINT)
            stopped.wait()
            print(len(list(rows)))
        try:
            threading.Timer(0.3, other).start()
            db.sql("{SLOW}").fetchall()
        except KeyboardInterrupt:
            stopped.set()
    """
    assert script(code) == ["100000"]


def test_threads_share_a_session(db):
    shared = db.sql("SELECT count(*) FROM kernels")

    def count(number):
        db.sql(f"CREATE VIEW v{number} AS SELECT {number} + count(*) FROM kernels")
        return db.sql(f"FROM v{number}").fetchone()[0] - shared.fetchone()[0]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(count, range(12))) == list(range(12))


def test_close_stops_the_queries_of_other_threads(script):
    code = f"""
        import threading
        db = tracesql.connect()
        result = db.sql("{SLOW}")
        threading.Timer(0.3, db.close).start()
        try:
            result.fetchall()
        except tracesql.UsageError as error:
            print(error)
    """
    assert script(code) == ["the session is closed"]


def test_a_deep_query_needs_no_deep_stack(script):
    code = """
        import threading
        threading.stack_size(128 << 10)
        def work():
            sql = "SELECT " + " + ".join(["value"] * 600) + " AS x FROM range(2, 3)"
            print(tracesql.connect().sql(sql).fetchall())
        threading.Thread(target=work).start()
    """
    assert script(code) == ["[(1200,)]"]


def test_the_interpreter_ends_during_a_query_and_leaves_no_file(script, tmp_path):
    code = f"""
        import threading, time
        class Profile:
            def export_chrome_trace(self, path):
                open(path, "w").write('{{"traceEvents": []}}')
        result = tracesql.connect(Profile()).sql("{ENDLESS}")
        threading.Thread(target=result.save, args=["out.csv"], daemon=True).start()
        time.sleep(0.5)
        print("end")
    """
    assert script(code, cwd=tmp_path, env=os.environ | {"TMPDIR": str(tmp_path)}) == ["end"]
    assert os.listdir(tmp_path) == []


def test_a_forked_child_works_or_says_why_not(script):
    code = """
        import os, shutil, sys
        class Profile:
            def export_chrome_trace(self, path):
                shutil.copy("fixtures/messy/clean.json", path)
        def in_child(work):
            if os.fork() == 0:
                try:
                    print(work())
                except tracesql.Error as error:
                    print(str(error).split(" from ")[0])
                sys.exit()
            assert os.wait()[1] == 0
        in_child(lambda: tracesql.connect().sql("SELECT 1").fetchall())
        db = tracesql.connect(Profile())
        result = db.sql("SELECT count(*) > 0 FROM events")
        for work in [result.fetchall, tracesql.connect, db.close]:
            in_child(work)
        print(result.fetchall())
    """
    refusal = "this process was forked"
    assert script(code) == ["[(1,)]", refusal, refusal, "None", "[(True,)]"]


def test_a_panic_is_an_exception(db):
    class Stream:
        """Fails without a message, which Arrow's reader does not expect."""

        def __arrow_c_stream__(self, requested_schema=None):
            capsule = pyarrow.table({"x": [1]}).__arrow_c_stream__()
            pointer_of = ctypes.pythonapi.PyCapsule_GetPointer
            pointer_of.restype = ctypes.POINTER(ctypes.c_void_p)
            callbacks = pointer_of(ctypes.py_object(capsule), b"arrow_array_stream")
            callbacks[1] = ctypes.cast(get_next, ctypes.c_void_p)
            callbacks[2] = ctypes.cast(get_last_error, ctypes.c_void_p)
            return capsule

    get_next = ctypes.CFUNCTYPE(ctypes.c_int)(lambda: errno.EIO)
    get_last_error = ctypes.CFUNCTYPE(ctypes.c_void_p)(lambda: None)
    with pytest.raises(tracesql.Error, match="a fault in tracesql itself"):
        db.register("t", Stream())
    assert db.sql("SELECT 1").fetchone() == (1,)


def test_only_the_standard_library_is_imported(script):
    code = """
        import sys
        repr(tracesql.connect().sql("SELECT 1")), tracesql.connect().sql("SELECT 1.5").fetchall()
        print(set(sys.modules) & {"numpy", "pandas", "polars", "pyarrow", "IPython"})
    """
    assert script(code) == ["set()"]


def test_long_work_shows_progress_in_a_terminal():
    code = f"import tracesql; tracesql.connect().sql('{SLOW}').fetchall()"
    with pexpect.spawn(sys.executable, ["-c", code], encoding="utf-8") as child:
        child.expect(r"running, \d+ s")
        child.sendintr()
        child.expect(r"\r +\r(?s:.*)KeyboardInterrupt")


def test_the_command_has_the_programs_exit_status(program):
    assert program("--version").stdout == f"tracesql {tracesql.__version__}\n"
    assert program("--format", "csv", input="SELECT 1 AS x").stdout == "x\n1\n"
    assert program("-c", "SELEC").returncode == 1
    wrong = program("--wrong")
    assert (wrong.returncode, "Usage: tracesql" in wrong.stderr) == (2, True)


def test_the_command_has_the_shell(tmp_path):
    command = str(Path(sys.executable).with_name("tracesql"))
    env = os.environ | {"HOME": str(tmp_path), "TERM": "dumb"}
    with pexpect.spawn(command, env=env, encoding="utf-8") as shell:
        shell.expect("tracesql> ")
        shell.sendline(f"{SLOW};")
        shell.expect(r"\n")
        shell.expect(pexpect.TIMEOUT, timeout=0.5)
        shell.sendintr()
        shell.expect("interrupted")
        shell.sendline("SELECT 6 * 7;")
        shell.expect("42")
        shell.sendline(".quit")
        assert "Traceback" not in shell.read()
    assert shell.exitstatus == 0
