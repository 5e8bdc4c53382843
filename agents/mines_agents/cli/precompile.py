"""A little use of each compiled part, which leaves its code in the cache."""

import multiprocessing
from collections.abc import Callable

import numpy as np

import mines_agents
import mines_env
from mines_agents.networks.graph.architecture import Architecture, Weights
from mines_agents.networks.graph.structure import build_graph
from mines_agents.run_folders.methods import METHODS
from mines_agents.search.obvious import open_certain
from mines_agents.search.regrets import regrets_of
from mines_agents.search.safest import estimated_move
from mines_env.env import MinesweeperEnv
from mines_env.game import new_boards
from mines_env.memory import MemoryEnv
from mines_env.vector import MinesweeperVectorEnv

_SMALL = mines_env.Configuration(width=6, height=6, mines=5)
_TINY = mines_env.Configuration(width=3, height=3, mines=1)  # Here the first click is searched too.
_UNTOUCHED = np.zeros((3, 3), np.uint8)


def _solver() -> None:
    for board in (_SMALL, _TINY):
        mines_agents.evaluate(mines_agents.load_agent("solver"), board, 3)
    regrets_of(_UNTOUCHED[None], 1, np.zeros((1, 1), np.int64))


def _greedy() -> None:
    mines_agents.evaluate(mines_agents.load_agent("greedy"), _SMALL, 3, diagnose=True)
    mines_agents.evaluate(mines_agents.load_agent("random"), _SMALL, 1)
    estimated_move(_UNTOUCHED, 1)
    list(open_certain(new_boards(_SMALL), 0))


def _environments() -> None:
    layout = np.eye(9, dtype=bool)
    for env in (MemoryEnv(), MinesweeperEnv()):
        env.reset()
        env.step(0)
    env.reset(options={"layout": layout})
    env.game.open(1, 0)
    mixed = mines_env.MixedVectorEnv(
        1, risks=True, num_layouts=1, observation="scaled", autoreset_mode="SameStep", max_steps=1
    )
    for envs in (mixed, *(MinesweeperVectorEnv(1, first_click=rule) for rule in ("any", "no_guess"))):
        envs.reset()
        envs.step([0])
        envs.action_masks()
        envs.batch.boards.mine_layers()
    mixed.reset(options={"layout": layout})


def _networks() -> None:
    mines_agents.evaluate(mines_agents.load_agent("ppo"), _SMALL, 1)
    build_graph(_UNTOUCHED[None])
    # Each width has code of its own, and a new network may be narrower than the shipped ones.
    for method in METHODS.values():
        architecture = Architecture(**method.sizes)
        zeros = {name: np.zeros(shape, np.float32) for name, shape in architecture.weight_shapes().items()}
        untrained = mines_agents.NetworkAgent(Weights(architecture, zeros))
        mines_agents.evaluate(untrained, _SMALL, 1)


def _planning() -> None:
    mines_env.sample_layouts(_UNTOUCHED, 1, first_click="any")
    mines_agents.action_values(_UNTOUCHED, 1)
    mines_agents.make_puzzles(_SMALL, 1, grade=2)


# The longest is first. Those after it build on each other, and so suit a second worker in this order.
PARTS: dict[str, Callable[[], None]] = {
    "solver": _solver,
    "greedy and the exact risks": _greedy,
    "the environments": _environments,
    "the networks": _networks,
    "planning and puzzles": _planning,
}


def warm(part: str) -> str:
    multiprocessing.current_process().name = "Compiler"  # So it gives no notice that it compiles.
    PARTS[part]()
    return part
