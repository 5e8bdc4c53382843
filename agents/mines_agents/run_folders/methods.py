"""The ways to learn. Each is declared here once, and nothing here needs PyTorch."""

from typing import NamedTuple

Drill = tuple[int, int, int, str]  # Width, height, mines and first-click rule.


class Method(NamedTuple):
    """A way to learn.

    Attributes:
        learner: As `module:name`, a class that follows `settings.Learner` and holds the method's numbers.
        learns_from: Its signal, in words.
        untrained_output: The output of the network that it leaves as noise.
        seconds_a_step: A nominal cost and not a measured one, so that a run has the same curve on any machine.
        drills: Small, dense boards that it trains on beside the run's own.
        warm_up: Still smaller ones, for the first tenth of a run from scratch.
    """

    learner: str
    learns_from: str
    untrained_output: str
    seconds_a_step: float
    drills: tuple[Drill, ...]
    warm_up: tuple[Drill, ...] = ()


# Some drills promise the first click a zero. A network so learns both ways to start, and meets fewer blind guesses.
METHODS = {
    "ppo": Method(
        learner="mines_agents.training.ppo:PpoLearner",
        learns_from="reward alone",
        untrained_output="risks",
        seconds_a_step=1e-4,
        drills=((8, 8, 13, "safe"), (8, 8, 14, "opening"), (10, 10, 23, "opening")),
        warm_up=((6, 6, 6, "safe"), (7, 7, 10, "safe")),
    ),
    "imitation": Method(
        learner="mines_agents.training.imitation:ImitationLearner",
        learns_from="the solver's labels",
        untrained_output="values",
        seconds_a_step=1e-3,
        drills=((8, 8, 13, "safe"), (10, 10, 21, "safe"), (14, 14, 42, "opening")),
    ),
}
