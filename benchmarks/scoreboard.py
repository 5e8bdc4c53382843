"""Writes the tables and the figures of the benchmark's page, from the shipped cards."""

import re
from pathlib import Path

from mines_agents import benchmark, plots
from mines_agents.benchmark.ranking import markdown_table, place_of

DOCS = Path(__file__).parents[1] / "docs"
PAGE = DOCS / "benchmark.md"


def partial_credit(cards: dict[str, benchmark.Card]) -> str:
    rows = []
    for name, card in cards.items():
        scores = card.scores
        cells = [f"{100 * (scores[task].cleared or 0):.0f}" if task in scores else "" for task in benchmark.TASKS]
        seconds = sum(score.seeds * (score.seconds or 0) for score in scores.values())
        rows.append([name, *cells, f"{seconds / 60:.0f}"])
    return markdown_table(["Cleared (%)", *benchmark.TASKS, "CPU minutes"], rows)


def shipped_cards() -> dict[str, benchmark.Card]:
    cards = sorted(benchmark.baselines().values(), key=lambda card: place_of(card, list(benchmark.TASKS)))
    return {card.name: card for card in cards}


def with_tables(text: str) -> str:
    """Each table replaces the one that has the same first heading."""
    cards = shipped_cards()
    for table in benchmark.scoreboard(cards), partial_credit(cards):
        heading = table.split("|")[1].strip()
        old = re.search(rf"^\| {re.escape(heading)} .*(\n\|.*)*", text, re.MULTILINE)
        if old is None:
            raise ValueError(f"{PAGE.name} has no table that begins with {heading!r}")
        text = text.replace(old[0], table)
    return text


if __name__ == "__main__":
    PAGE.write_text(with_tables(PAGE.read_text("utf-8")), "utf-8")
    plots.plot_card_curves(shipped_cards()).savefig(DOCS / "images" / "benchmark.png", dpi=90)
    plots.plot_profiles(shipped_cards()).savefig(DOCS / "images" / "profiles.png", dpi=90)
