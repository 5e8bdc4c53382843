"""The module paths of version 0.1, which saved Stable-Baselines3 models name."""

from mines_env.shared.moved import redirect

__path__: list[str] = []

redirect(
    __name__,
    "mines_agents",
    {"network": "network.module", "network_agent": "network.agent", "training": "training.runs"}
    | {name: f"network.{name}" for name in ("graph", "optimizer", "storage")}
    | {name: f"sb3.{name}" for name in ("mixed_boards", "policy", "vec_env")}
    | {name: f"training.{name}" for name in ("curriculum", "imitation", "ppo", "run_folder")},
)
