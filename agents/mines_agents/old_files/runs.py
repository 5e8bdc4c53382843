"""What an older run did, where its recipe lacks a setting."""

import math
from typing import Any

from mines_agents.run_folders.recipe import Recipe

_MISSING_SETTINGS: dict[str, dict[str, Any]] = {
    "ppo": {
        "halved_after": math.inf,
        "cool_down": 1 / 1.3,
        "early_ent_coef": 0.0,
        "kept_share": 1.0,
        "momentum": 0.9,
        "weight_decay": 0.0,
    },
    "dqn": {"first_click_weight": 6.0},
    "imitation": {"skip_certain": 0.0, "cover_again": 0.0, "regret_weight": 0.0, "each_safe_weight": 0.0},
}


def settings_of(recipe: Recipe) -> dict[str, Any]:
    """All the settings of a run of any release."""
    return _MISSING_SETTINGS.get(recipe.method, {}) | recipe.settings
