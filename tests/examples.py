"""Running the scripts in docs/examples."""

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "docs" / "examples"


def assert_beats_random(script, **options):
    """A training example prints the random agent's result, and then its own."""
    run = subprocess.run([sys.executable, EXAMPLES / script], capture_output=True, text=True, timeout=900, **options)
    assert run.returncode == 0, run.stderr[-3000:]
    print(run.stdout)
    random, trained = map(float, re.findall(r"won ([\d.]+)%", run.stdout))
    assert trained > random + 20
