"""Two module paths that models of version 0.1 name, when Stable-Baselines3 has saved them.

Stored files also name `sb3.policy`, `sb3.q_policy`, `sb3.features`, `sb3.rollouts`, `sb3.replay`, `sb3.rates`,
`sb3.practice_env`, `training.practice`, `network.conv` and `network.optimizer`, and `config`, `env` and `vector` of
`mines_env`. So those modules must stay where they are.
"""

import sys

from mines_agents.network import optimizer
from mines_agents.sb3 import policy

sys.modules[f"{__name__}.optimizer"] = optimizer
sys.modules[f"{__name__}.policy"] = policy
