"""`VecNormalize` keeps a space of integers as it is, and a rollout buffer stores observations in the space's type."""

from typing import Any

from mines_agents.sb3.observations import normaliser_of, was_normalised

_CURE = "envs.observation_space = gymnasium.spaces.Box(-10, 10, envs.observation_space.shape)"
_CURE_OF_A_DICT = (
    "envs.observation_space = gymnasium.spaces.Dict("
    "{key: gymnasium.spaces.Box(-10, 10, part.shape) for key, part in envs.observation_space.items()})"
)


def advice_on_rounding(model: Any) -> str:
    """What to tell the user if the model trained on rounded observations, and otherwise nothing."""
    normaliser = normaliser_of(model)
    stored = getattr(getattr(model, "rollout_buffer", None), "observations", None)
    if stored is None or (normaliser is None and not was_normalised(model)):
        return ""
    if isinstance(stored, dict):
        scaled = [stored[key] for key in getattr(normaliser, "norm_obs_keys", stored)]
        cure = _CURE_OF_A_DICT
    else:
        scaled = [stored]
        cure = _CURE
    if all(part.dtype.kind == "f" for part in scaled):
        return ""
    return (
        "the win rate is true, but the model trained on rounded observations. VecNormalize keeps the uint8 space, so "
        "Stable-Baselines3 stored the scaled values as whole numbers. For a float32 space, add this line after "
        f"envs = VecNormalize(...), and train again: {cure}"
    )
