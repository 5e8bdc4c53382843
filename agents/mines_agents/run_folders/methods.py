"""The ways to learn. Each is declared here once, and nothing here needs PyTorch."""

from typing import Any, NamedTuple

LARGEST_COUNT = 2**20  # For any setting that counts something.


class Method(NamedTuple):
    """A way to learn.

    Attributes:
        learner: As `module:name`, a class that follows `settings.Learner` and holds the method's numbers.
        learns_from: Its signal, in words.
        untrained_output: The output of the network that it leaves as noise.
        seconds_a_step: A nominal cost and not a measured one, so that a run has the same curve on any machine.
        sizes: Of a new graph network, as fields of `Architecture`.
        plays_values: Whether the move is the cell of the highest value, and not of the highest logit.
        arguments: The settings of a run that are its algorithm's arguments of the same name.
    """

    learner: str
    learns_from: str
    untrained_output: str
    seconds_a_step: float
    sizes: dict[str, Any]
    plays_values: bool = False
    arguments: tuple[str, ...] = ()


# From reward, a deep and narrow network learns the most in a second.
_SIZES_FOR_REWARD = {"channels": 16, "rounds": 12}

METHODS = {
    "ppo": Method(
        learner="mines_agents.training.reward_learners:PpoLearner",
        learns_from="reward alone",
        untrained_output="risks",
        seconds_a_step=7e-5,
        sizes=_SIZES_FOR_REWARD,
        arguments=(
            "learning_rate",
            "n_steps",
            "batch_size",
            "n_epochs",
            "gamma",
            "gae_lambda",
            "ent_coef",
            "vf_coef",
            "max_grad_norm",
            "kept_share",
        ),
    ),
    "dqn": Method(
        learner="mines_agents.training.reward_learners:DqnLearner",
        learns_from="reward alone",
        untrained_output="risks",
        seconds_a_step=3e-4,
        sizes=_SIZES_FOR_REWARD,
        plays_values=True,
        arguments=(
            "learning_rate",
            "batch_size",
            "replay_ratio",
            "buffer_size",
            "learning_starts",
            "gamma",
            "target_update_interval",
            "tau",
            "exploration_temperature",
            "exploring_starts",
            "first_click_weight",
            "max_grad_norm",
        ),
    ),
    "imitation": Method(
        learner="mines_agents.training.imitation:ImitationLearner",
        learns_from="the solver's labels",
        untrained_output="values",
        seconds_a_step=1e-3,
        sizes={"channels": 32, "rounds": 6},
    ),
}
