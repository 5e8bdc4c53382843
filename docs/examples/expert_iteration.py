"""Expert iteration: a planner improves a network's guesses, and the network learns the planner's choices.

The planner imagines layouts that fit a position. On each, it tries every candidate cell, and lets the network play on
to the end. It sees only what a player sees. This takes about three minutes on one core.
"""

import copy
from dataclasses import asdict

import gymnasium
import numpy as np
import torch
from torch.nn import functional

from mines_agents import MinesweeperPPO, compare, evaluate, load_agent, make_positions
from mines_env import Configuration, mine_probabilities, sample_layouts

BOARD = Configuration(width=5, height=5, mines=5)
STEPS = 100_000  # Of PPO, for the network to start from.
POSITIONS = 20_000
CANDIDATES = 4
LAYOUTS = 48
EPOCHS = 4
GAMES = 6000
POSITIONS_A_BATCH = 64

torch.set_num_threads(1)
random = np.random.default_rng(0)


def play_out(agent, states, layouts, first_moves):
    """Whether each game is won. It goes on from its state, with its layout, its first move, and then the agent's."""
    envs = gymnasium.make_vec("Minesweeper-v0", len(states), **asdict(BOARD))
    envs.reset(options={"state": states, "layout": layouts})
    running = np.ones(len(states), bool)
    won = np.zeros(len(states), bool)
    moves = first_moves.copy()
    while running.any():
        states, _, terminated, truncated, info = envs.step(moves)
        won |= running & info["is_success"]
        running &= ~(terminated | truncated)
        moves[running] = agent.act(states[running], BOARD)
    return won


def best_guesses(agent, states):
    """Of the agent's favourite cells, the one that wins on most layouts. All are tried on the same layouts."""
    chances = np.where(states == 0, agent.policy(states, BOARD), -1).reshape(len(states), -1)
    candidates = np.argsort(-chances, axis=1, kind="stable")[:, :CANDIDATES]
    layouts = sample_layouts(states, BOARD.mines, n=LAYOUTS, seed=int(random.integers(2**32)))
    position, candidate, layout = np.indices((len(states), CANDIDATES, LAYOUTS)).reshape(3, -1)
    won = play_out(agent, states[position], layouts[position, layout], candidates[position, candidate])
    wins = won.reshape(len(states), CANDIDATES, LAYOUTS).sum(axis=2)
    return candidates[np.arange(len(states)), wins.argmax(axis=1)]


def is_guess(states, moves):
    """Whether each move could hit a mine."""
    risks = mine_probabilities(states, BOARD.mines).reshape(len(states), -1)
    return risks[np.arange(len(states)), moves] > 0


def planner(states, config):
    """The starting network's moves, but for its guesses."""
    moves = start.act(states, config)
    guesses = np.flatnonzero(is_guess(states, moves))
    for first in range(0, len(guesses), POSITIONS_A_BATCH):
        batch = guesses[first : first + POSITIONS_A_BATCH]
        moves[batch] = best_guesses(start, states[batch])
    return moves


# 1. A network that has learned a little from reward.
model = MinesweeperPPO("graph", BOARD, seed=0)
model.learn(STEPS)
start = load_agent(model)

# 2. The planner's choices, in the positions of that network's games. The untouched board keeps its first click.
states = make_positions(BOARD, POSITIONS, agent=start).states
states[::10] = 0
choices = torch.from_numpy(planner(states, BOARD))
guessed = torch.from_numpy(is_guess(states, start.act(states, BOARD)))

# 3. A copy of the network learns those choices. Where its move was safe, it learns to stay as it is.
targets = torch.from_numpy(start.policy(states, BOARD)).flatten(1)
targets[guessed] = functional.one_hot(choices[guessed], BOARD.cells).float()
network = copy.deepcopy(start.network)
optimizer = torch.optim.Adam(network.parameters())
batches = [rows for _ in range(EPOCHS) for rows in torch.randperm(POSITIONS).split(128)]
schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 1e-3, total_steps=len(batches))
for rows in batches:
    logits = network(states[rows.numpy()], BOARD.mines).logits
    loss = functional.cross_entropy(logits, targets[rows])
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    schedule.step()
student = load_agent(network)
student.save("runs/expert-iteration", overwrite=True)

# 4. All three play the same games.
before = evaluate(start, BOARD, GAMES, name="start", diagnose=True)
print(before)
for name, agent in (("planner", planner), ("student", student)):
    after = evaluate(agent, BOARD, GAMES, name=name, diagnose=True)
    print(after, f"Beside the start, with the luck taken out: {compare(after, before, adjusted=True)}")
