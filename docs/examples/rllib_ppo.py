"""RLlib's PPO with its action-masking module, on a small board."""

import gymnasium
import numpy as np
import torch
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.examples.rl_modules.classes.action_masking_rlm import ActionMaskingTorchRLModule
from ray.tune.registry import register_env

from mines_agents import evaluate, load_agent
from mines_env import Configuration
from mines_env.task import one_hot
from mines_env.wrappers import MaskInObservation

BOARD = {"width": 4, "height": 4, "mines": 2}


def make_env(_: dict) -> gymnasium.Env:
    # Ray's workers have not imported mines_env, so the id names its module.
    env = gymnasium.make("mines_env:Minesweeper-v0", observation="one_hot", **BOARD)
    return MaskInObservation(gymnasium.wrappers.DtypeObservation(env, np.float32), flatten=True)


class RLlibAgent:
    def __init__(self, module: ActionMaskingTorchRLModule) -> None:
        self.module = module

    def act(self, states: np.ndarray, config: Configuration) -> np.ndarray:
        arrays = {"observations": one_hot(states), "action_mask": states == 0}
        observation = {key: torch.tensor(array).flatten(1).float() for key, array in arrays.items()}
        return self.module.forward_inference({"obs": observation})["action_dist_inputs"].argmax(dim=1).numpy()


register_env("minesweeper", make_env)
algorithm = (
    PPOConfig()
    .environment("minesweeper")
    .env_runners(num_env_runners=0, num_envs_per_env_runner=32)
    .rl_module(rl_module_spec=RLModuleSpec(ActionMaskingTorchRLModule, model_config={"fcnet_hiddens": [64, 64]}))
    .training(train_batch_size_per_learner=2048, minibatch_size=256, num_epochs=4, gamma=0.7, lr=3e-3)
    .debugging(seed=0)
    .build_algo()
)
for _ in range(25):
    algorithm.train()

for agent in (load_agent("random"), RLlibAgent(algorithm.get_module())):
    print(evaluate(agent, Configuration(**BOARD), games=2000))
algorithm.stop()
