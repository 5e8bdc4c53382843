"""A workload for each feature beyond the step, through the public API. Each unit of its work counts as a move."""

import contextlib
import io
import os
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

import mines_agents
import mines_env
from benchmarks.replays import Replay
from mines_env import Configuration, Minesweeper

_FOLDER = tempfile.TemporaryDirectory()


def _work(play: Callable[[], Any], units: int = 1) -> Replay:
    return Replay(rewind=lambda: None, play=play, moves=units)


def _file(name: str) -> Path:
    return Path(_FOLDER.name) / name


def _game(level: str) -> Minesweeper:
    """One that `greedy` has played half of."""
    result = mines_agents.evaluate("greedy", level, 20, seed=0)
    index = int(result.won.argmax())
    game = result.game(index)
    moves = result.records[index].moves
    for move in moves[: len(moves) // 2].tolist():
        game.open(move % game.config.width, move // game.config.width)
    return game


def on_a_position(call: str, level: str) -> Replay:
    game = _game(level)
    state = game.state_layer
    layout = game.mine_layer
    mines = game.config.mines
    y, x = np.argwhere((state == 0) & ~layout)[0]
    mines_env.save_position(_file("position.mine"), state, mines)
    calls = {
        "copy": game.copy,
        "from_position": lambda: Minesweeper.from_position(state, layout),
        "mine_probabilities": lambda: mines_env.mine_probabilities(state, mines),
        "outcomes": lambda: mines_env.outcomes(state, mines, x, y),
        "sample_layouts": lambda: mines_env.sample_layouts(state, mines, 16, seed=0),
        "analyze": lambda: mines_agents.analyze(state, mines),
        "load_position": lambda: mines_env.load_position(_file("position.mine")),
        "board_image": lambda: mines_env.rendering.board_image(state),
        "heat_map": lambda: mines_env.rendering.heat_map(state, np.full(state.shape, 0.2)),
    }
    return _work(calls[call])


def first_unopened(states: np.ndarray, config: Configuration) -> np.ndarray:
    return (states.reshape(len(states), -1) == 0).argmax(axis=1)


def evaluation(agent: str, level: str, games: int, **keywords: Any) -> Replay:
    player: Any = first_unopened if agent == "function" else agent
    if agent in ("stock", "stock in make_env"):
        from stable_baselines3 import PPO

        def make_env() -> gymnasium.Env:
            return gymnasium.make("Minesweeper-v0", level=level)

        player = PPO("MlpPolicy", make_env(), seed=0, device="cpu")
        keywords |= {"config": level} if agent == "stock" else {"make_env": make_env}
    else:
        keywords["config"] = level

    def play() -> Any:
        return mines_agents.evaluate(player, games=games, **keywords)

    return _work(play, sum(len(record.moves) for record in play().records))


def of_games(call: str, level: str) -> Replay:
    result = mines_agents.evaluate("greedy", level, 200, diagnose=True)
    mines_agents.save_records(_file("games.csv"), result, overwrite=True)
    calls = {
        "save_records": lambda: mines_agents.save_records(_file("games.csv"), result, overwrite=True),
        "load_records": lambda: mines_agents.load_records(_file("games.csv")),
        "compare": lambda: mines_agents.compare(result, result, adjusted=True),
        "show": lambda: mines_agents.show(result)._repr_html_(),
        "make_positions": lambda: mines_agents.make_positions(level, 2000, progress=False),
        "make_puzzles": lambda: mines_agents.make_puzzles(level, 20, grade=2),
    }
    return _work(calls[call])


def text_env(level: str) -> Replay:
    env = gymnasium.make("Minesweeper-Text-v1", level=level)

    def play() -> None:
        for seed in range(20):
            env.reset(seed=seed)
            env.step(r"I open \boxed{4, 4}")

    return _work(play, 20)


def request() -> Replay:
    """Only the client's time counts, since the server is in the process that runs the benchmark."""
    model = mines_agents.ServedModel("stand-in", os.environ["BENCHMARK_SERVER"])
    return _work(lambda: model(["Which cell?"] * 8), 8)


def card(seeds: int) -> Replay:
    shipped = mines_agents.benchmark.baselines()["random"]
    trials = {task: {seed: own[seed % len(own)] for seed in range(seeds)} for task, own in shipped.trials.items()}
    return _work(replace(shipped, trials=trials, seeds=seeds).__repr__, seeds)


def command(words: str) -> Replay:
    """In this process, so that only its own work counts."""
    from mines_agents.cli import main

    game = _game("expert")
    mines_env.save_position(_file("position.mine"), game.state_layer, game.config.mines)

    def play() -> None:
        out = io.StringIO()
        with contextlib.chdir(_FOLDER.name), contextlib.redirect_stdout(out), contextlib.redirect_stderr(out):
            code = main(words.split())
        if code:
            raise RuntimeError(out.getvalue())

    return _work(play)
