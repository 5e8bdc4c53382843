"""PPO in plain PyTorch, in CleanRL's manner: one file that reads from top to bottom.

It asks for same-step autoreset. By default Gymnasium resets a board on the step after its game ends, and
ignores that step's action. Such a step is not a move, and a loop like this one would learn from it.
"""

import gymnasium
import numpy as np
import torch
from gymnasium.vector import AutoresetMode
from torch import nn
from torch.distributions import Categorical

from mines_agents import evaluate, load_agent
from mines_env import Configuration, FieldState

BOARD = {"width": 4, "height": 4, "mines": 2}
BOARDS = 256
STEPS = 8
ROUNDS = 100
MINIBATCH = 256
GAMMA = 0.7
GAE_LAMBDA = 0.5
CLIP = 0.2
ENTROPY = 0.01
LEARNING_RATE = 3e-3
# Board `i` trains on the games of seed `TRAINING_SEED + i`, so the scored games must start far from those.
TRAINING_SEED = 0
SCORING_SEED = 10**9


class PlainAgent(nn.Module):
    def __init__(self, cells: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(cells * len(FieldState), 128), nn.ReLU(), nn.Linear(128, cells + 1))

    def forward(self, states: torch.Tensor) -> tuple[Categorical, torch.Tensor]:
        codes = states.flatten(1).long()
        outputs = self.layers(nn.functional.one_hot(codes, len(FieldState)).flatten(1).float())
        return Categorical(logits=outputs[:, 1:].masked_fill(codes != FieldState.UNOPENED, -1e8)), outputs[:, 0]

    def act(self, states: np.ndarray, config: Configuration) -> np.ndarray:
        return self(torch.from_numpy(states))[0].mode.numpy()


torch.manual_seed(0)
envs = gymnasium.make_vec("Minesweeper-v0", BOARDS, autoreset_mode=AutoresetMode.SAME_STEP, **BOARD)
agent = PlainAgent(int(envs.single_action_space.n))
optimizer = torch.optim.Adam(agent.parameters(), LEARNING_RATE)
states = torch.from_numpy(envs.reset(seed=TRAINING_SEED)[0])

for _ in range(ROUNDS):
    rollout = []
    with torch.no_grad():
        for _ in range(STEPS):
            policy, values = agent(states)
            actions = policy.sample()
            # A masked agent never repeats a move, so no game is truncated.
            observations, rewards, terminated, _, _ = envs.step(actions.numpy())
            outcome = torch.from_numpy(rewards).float(), torch.from_numpy(~terminated)
            rollout.append((states, actions, policy.log_prob(actions), values, *outcome))
            states = torch.from_numpy(observations)
        seen, actions, log_probs, values, rewards, alive = map(torch.stack, zip(*rollout, strict=True))
        advantages = torch.zeros_like(values)
        next_value = agent(states)[1]
        next_advantage = 0
        for step in reversed(range(STEPS)):
            future = GAMMA * alive[step] * (next_value + GAE_LAMBDA * next_advantage)
            next_advantage = rewards[step] + future - values[step]
            advantages[step] = next_advantage
            next_value = values[step]

    samples = [tensor.flatten(0, 1) for tensor in (seen, actions, log_probs, advantages, advantages + values)]
    for chosen in torch.randperm(STEPS * BOARDS).split(MINIBATCH):
        seen, actions, log_probs, advantages, returns = (tensor[chosen] for tensor in samples)
        policy, values = agent(seen)
        ratios = (policy.log_prob(actions) - log_probs).exp()
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        gain = torch.min(ratios * advantages, ratios.clamp(1 - CLIP, 1 + CLIP) * advantages)
        loss = (0.5 * (values - returns) ** 2 - gain - ENTROPY * policy.entropy()).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()

for player in (load_agent("random"), agent):
    print(evaluate(player, Configuration(**BOARD), games=2000, seed=SCORING_SEED))
