"""DQN in plain PyTorch, with a convolutional network: one file that reads from top to bottom.

It asks for same-step autoreset. By default Gymnasium resets a board on the step after its game ends, and
ignores that step's action. Such a step is not a move, and a loop like this one would learn from it.
"""

import copy

import gymnasium
import numpy as np
import torch
from gymnasium.vector import AutoresetMode
from torch import nn

from mines_agents import evaluate
from mines_env import Configuration, FieldState

BOARD = {"width": 6, "height": 6, "mines": 4}
REWARDS = {"reveal_reward": 0.0, "win_reward": 0.0, "mine_reward": -1.0}
BOARDS = 64
ROUNDS = 8000  # Each is one move on every board, and one update.
REMEMBERED_ROUNDS = 1000
BATCH = 128
GAMMA = 0.5
EXPLORATION = 0.02
LEARNING_RATE = 3e-3
ROUNDS_BETWEEN_COPIES = 50
CHANNELS = 16
# Board `i` trains on the games of seed `TRAINING_SEED + i`, so the scored games must start far from those.
TRAINING_SEED = 0
SCORING_SEED = 10**9


class QNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first = nn.Conv2d(len(FieldState), CHANNELS, 3, padding=1)
        self.middle = nn.ModuleList(nn.Conv2d(CHANNELS, CHANNELS, 3, padding=1) for _ in range(4))
        self.last = nn.Conv2d(CHANNELS, 1, 1)

    def forward(self, states: torch.Tensor) -> torch.Tensor:
        """Each cell's value, (n, cells). An opened cell has the lowest, so no maximum can ever take it."""
        planes = nn.functional.one_hot(states.long(), len(FieldState)).permute(0, 3, 1, 2)
        features = self.first(planes.float())
        for layer in self.middle:
            features = features + layer(features.relu())
        values = self.last(features.relu()).flatten(1)
        return values.masked_fill(states.flatten(1) != FieldState.UNOPENED, -1e8)

    @torch.no_grad()
    def act(self, states: np.ndarray, config: Configuration) -> np.ndarray:
        """This method is all that `evaluate` needs."""
        return self(torch.from_numpy(states)).argmax(dim=1).numpy()


torch.manual_seed(0)
random = np.random.default_rng(0)
config = Configuration(**BOARD)
envs = gymnasium.make_vec("Minesweeper-v0", BOARDS, autoreset_mode=AutoresetMode.SAME_STEP, **BOARD, **REWARDS)
network = QNetwork()
target_network = copy.deepcopy(network)
optimizer = torch.optim.AdamW(network.parameters(), LEARNING_RATE, weight_decay=0.1)
schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1.0, 0.0, ROUNDS)

# The replay buffer has a row for each round, and a column for each board.
rows = (REMEMBERED_ROUNDS, BOARDS)
buffer = {
    "states": np.zeros((*rows, *config.shape), np.uint8),
    "actions": np.zeros(rows, np.int64),
    "rewards": np.zeros(rows, np.float32),
    "next_states": np.zeros((*rows, *config.shape), np.uint8),
    "goes_on": np.zeros(rows, bool),
}

states, info = envs.reset(seed=TRAINING_SEED)
for turn in range(ROUNDS):
    # Play the best cell, or now and then any unopened one.
    random_cells = (info["action_mask"] + random.random((BOARDS, config.cells))).argmax(axis=1)
    explores = random.random(BOARDS) < EXPLORATION
    actions = np.where(explores, random_cells, network.act(states, config))
    # A masked agent never repeats a move, so no game is truncated.
    next_states, rewards, terminated, _, info = envs.step(actions)

    # After a game's end, `next_states` is already the new game. `goes_on` keeps that out of the target.
    row = turn % REMEMBERED_ROUNDS
    buffer["states"][row] = states
    buffer["actions"][row] = actions
    buffer["rewards"][row] = rewards
    buffer["next_states"][row] = next_states
    buffer["goes_on"][row] = ~terminated
    states = next_states

    drawn_rows = random.integers(min(turn + 1, REMEMBERED_ROUNDS), size=BATCH)
    drawn_boards = random.integers(BOARDS, size=BATCH)
    batch = {name: torch.from_numpy(stored[drawn_rows, drawn_boards]) for name, stored in buffer.items()}

    # Double Q-learning: the network chooses the next move, and its older copy says what that move is worth.
    with torch.no_grad():
        next_actions = network(batch["next_states"]).argmax(dim=1, keepdim=True)
        next_values = target_network(batch["next_states"]).gather(1, next_actions)[:, 0]
        targets = batch["rewards"] + GAMMA * batch["goes_on"] * next_values
    values = network(batch["states"]).gather(1, batch["actions"][:, None])[:, 0]
    loss = nn.functional.mse_loss(values, targets)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    schedule.step()
    if turn % ROUNDS_BETWEEN_COPIES == 0:
        target_network.load_state_dict(network.state_dict())

for player in ("random", network):
    print(evaluate(player, config, games=2000, seed=SCORING_SEED))
