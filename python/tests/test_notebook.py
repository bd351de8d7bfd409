import nbformat
import pytest
from nbclient import NotebookClient


def outputs(notebook, folder):
    """Runs a notebook in a real kernel, which fails on any exception."""
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": folder}}).execute()
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


def test_the_example_runs():
    pytest.importorskip("torch", reason="the example notebook needs PyTorch")
    notebook = nbformat.read("examples/profile_to_fix.ipynb", as_version=4)
    shown = [output.data for output in outputs(notebook, "examples") if "data" in output]
    gemms, diagnosis, prediction, roofline = [forms for forms in shown if forms["text/plain"]]
    assert "aten::addmm" in gemms["text/html"]
    assert "<svg" in diagnosis["text/html"] and "critical path" in diagnosis["text/plain"]
    assert "predicted_ms" in prediction["text/html"]
    assert "aten::mm" in roofline["image/svg+xml"]


def test_long_work_shows_a_bar_and_takes_it_away(tmp_path):
    code = """
import tracesql
db = tracesql.connect()
def close_at_the_first_bar(message):
    if "<progress" in str(message["content"]):
        db.close()
    return message
get_ipython().display_pub.register_hook(close_at_the_first_bar)
try:
    db.sql("SELECT count(*) FROM range(1000000000000000) WHERE value % 7 = 8").fetchall()
except tracesql.UsageError:
    pass
"""
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)])
    assert [output.data for output in outputs(notebook, tmp_path)] == [
        {"text/plain": "", "text/html": ""}
    ]
