"""A board as text."""

import numpy as np

# Indexed by FieldState.
SYMBOLS = ".012345678F*"


def board_text(state: np.ndarray) -> str:
    """One row a line: `.` is unopened, a digit is a count, `F` a flag and `*` the mine that was hit."""
    return "\n".join(" ".join(SYMBOLS[code] for code in row) for row in state.tolist())


def labelled_board_text(state: np.ndarray) -> str:
    """As `board_text`, with each column's number above it and each row's number to its left."""
    height, width = state.shape
    cell = len(str(width - 1))
    margin = len(str(height - 1))
    lines = [" " * (margin + 3) + " ".join(f"{x:>{cell}}" for x in range(width))]
    for y, row in enumerate(state.tolist()):
        lines.append(f"{y:>{margin}} | " + " ".join(f"{SYMBOLS[code]:>{cell}}" for code in row))
    return "\n".join(lines)
