"""The fields of a run folder of any format version, as the present one has them."""

from typing import Any

OLD_DQN_SETTINGS = {"first_click_weight": 6.0, "exploration_temperature": 0.0}
_MISSING_SETTINGS: dict[str, dict[str, Any]] = {
    "ppo": {
        "halved_after": 2**20,
        "cool_down": 1 / 1.3,
        "early_ent_coef": 0.0,
        "kept_share": 1.0,
        "momentum": 0.9,
        "weight_decay": 0.0,
        "schedules": {},
    },
    "dqn": OLD_DQN_SETTINGS | {"schedules": {}},
    "imitation": {"skip_certain": 0.0, "cover_again": 0.0, "regret_weight": 0.0, "each_safe_weight": 0.0},
}


def upgraded_recipe(fields: dict[str, Any]) -> dict[str, Any]:
    version = fields["format_version"]
    parent = fields["started_from"]
    fields = fields | {"started_from": parent and upgraded_recipe(parent)}
    if version >= 4:
        return fields
    return fields | {
        "architecture": upgraded_architecture(fields["architecture"], version),
        "curriculum": fields["curriculum"][-1]["boards"],
        "earlier_stages": fields["curriculum"][:-1],
        "settings": _MISSING_SETTINGS[fields["method"]] | fields["settings"],
        "network": fields.get("network", "graph").replace("mines_agents.network.", "mines_agents.networks."),
    }


def upgraded_architecture(fields: dict[str, Any], version: int) -> dict[str, Any]:
    return fields | {"start": "fixed"} if version == 1 else fields
