"""sb3-contrib's MaskablePPO, with its stock network, on a small board."""

from sb3_contrib import MaskablePPO

from mines_agents import evaluate, load_agent, make_vec_env
from mines_env import Configuration

BOARD = {"width": 4, "height": 4, "mines": 2}

envs = make_vec_env("Minesweeper-v0", n_envs=64, observation="one_hot", **BOARD)
model = MaskablePPO("MlpPolicy", envs, n_steps=32, batch_size=256, n_epochs=4, gamma=0.7, learning_rate=2e-3, seed=0)
model.learn(150_000)

for agent in (load_agent("random"), model):
    print(evaluate(agent, Configuration(**BOARD), games=2000))
