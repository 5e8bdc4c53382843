"""Writes the tables and the figures of the benchmark's page, from the shipped cards."""

import re
from pathlib import Path

from mines_agents import benchmark, plots

DOCS = Path(__file__).parents[1] / "docs"
PAGE = DOCS / "benchmark.md"


def partial_credit(cards: dict[str, benchmark.Card]) -> str:
    lines = [
        f"| Cleared (%) | {' | '.join(benchmark.TASKS)} | CPU minutes |",
        "|---" * (len(benchmark.TASKS) + 2) + "|",
    ]
    for name, card in cards.items():
        scores = card.scores
        cells = [f"{100 * (scores[task].cleared or 0):.0f}" if task in scores else "" for task in benchmark.TASKS]
        seconds = sum(score.seeds * (score.seconds or 0) for score in scores.values())
        lines.append(f"| {name} | {' | '.join(cells)} | {seconds / 60:.0f} |")
    return "\n".join(lines)


def best_first() -> dict[str, benchmark.Card]:
    return dict(sorted(benchmark.baselines().items(), key=lambda pair: -(pair[1].score or 0)))


def with_tables(text: str) -> str:
    """Each table replaces the one that has the same first heading."""
    cards = best_first()
    for table in benchmark.scoreboard(cards), partial_credit(cards):
        heading = table.split("|")[1].strip()
        old = re.search(rf"^\| {re.escape(heading)} .*(\n\|.*)*", text, re.MULTILINE)
        if old is None:
            raise ValueError(f"{PAGE.name} has no table that begins with {heading!r}")
        text = text.replace(old[0], table)
    return text


if __name__ == "__main__":
    PAGE.write_text(with_tables(PAGE.read_text("utf-8")), "utf-8")
    plots.plot_card_curves(best_first()).savefig(DOCS / "images" / "benchmark.png", dpi=90)
    plots.plot_profiles(best_first()).savefig(DOCS / "images" / "profiles.png", dpi=90)
