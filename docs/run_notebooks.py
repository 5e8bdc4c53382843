"""Runs the notebooks that are named, and keeps those of their outputs that need no kernel."""

import sys
import tempfile
from pathlib import Path

import nbclient
import nbformat

WIDGET = "application/vnd.jupyter.widget-view+json"


def _is_kept(data: dict[str, str]) -> bool:
    return WIDGET not in data and data != {"text/plain": ""}  # The notice about compiling leaves an empty line.


def run(path: Path) -> None:
    notebook = nbformat.read(path, as_version=4)
    with tempfile.TemporaryDirectory() as folder:  # So that none goes on from what an earlier run has stored.
        nbclient.execute(notebook, cwd=folder, store_widget_state=False, record_timing=False)
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if _is_kept(output.get("data", {}))]
    nbformat.write(notebook, path)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        run(Path(name))
