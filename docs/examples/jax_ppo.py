"""PPO in one jitted loop: the games, the network and the updates never leave the device. It needs optax."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

import mines_env.jax
from mines_agents import evaluate, load_agent

BOARDS = 256
STEPS = 8
UPDATES = 300
MINIBATCHES = 4
GAMMA = 0.9
LAMBDA = 0.5
CLIP = 0.2
ENTROPY = 0.01

env = mines_env.jax.make("Minesweeper-v0", width=4, height=4, mines=2)
optimizer = optax.adam(optax.linear_schedule(3e-3, 0, UPDATES * MINIBATCHES))


class Steps(NamedTuple):
    observation: Any
    action: Any
    log_chance: Any
    value: Any
    reward: Any
    terminated: Any
    is_move: Any  # The step after an end only starts the next game.


def new_network(key):
    cells = env.config.cells
    shapes = [(12 * cells, 128), (128, 128), (128, cells + 1)]
    weights = map(jax.nn.initializers.lecun_normal(), jax.random.split(key, len(shapes)), shapes)
    return [(matrix, jnp.zeros(matrix.shape[1])) for matrix in weights]


def judge(network, observations):
    """Each cell's log-chance, with the open ones masked, and each position's value."""
    codes = observations.reshape(len(observations), -1)
    features = jax.nn.one_hot(codes, 12).reshape(len(codes), -1)
    for matrix, bias in network:
        outputs = features @ matrix + bias
        features = jax.nn.relu(outputs)
    return jax.nn.log_softmax(jnp.where(codes == 0, outputs[:, 1:], -1e9)), outputs[:, 0]


def play(network, state, key):
    def move(state, key):
        log_chances, values = judge(network, state.observation)
        actions = jax.random.categorical(key, log_chances)
        after = jax.vmap(env.step)(state, actions)
        chosen = log_chances[jnp.arange(BOARDS), actions]
        is_move = ~(state.terminated | state.truncated)
        return after, Steps(state.observation, actions, chosen, values, after.reward, after.terminated, is_move)

    return jax.lax.scan(move, state, jax.random.split(key, STEPS))


def advantages_of(steps, last_values):
    def look_back(later, step):
        advantage, value = later
        advantage = step.reward + GAMMA * ~step.terminated * (value + LAMBDA * advantage) - step.value
        return (advantage * step.is_move, step.value), advantage

    return jax.lax.scan(look_back, (jnp.zeros(BOARDS), last_values), steps, reverse=True)[1]


def loss(network, steps, advantages):
    log_chances, values = judge(network, steps.observation)
    ratios = jnp.exp(log_chances[jnp.arange(len(values)), steps.action] - steps.log_chance)
    gain = jnp.minimum(ratios * advantages, ratios.clip(1 - CLIP, 1 + CLIP) * advantages)
    entropy = -(jnp.exp(log_chances) * log_chances).sum(axis=1)
    return jnp.mean(0.5 * (values - steps.value - advantages) ** 2 - gain - ENTROPY * entropy, where=steps.is_move)


def learn(learner, minibatch):
    network, moments = learner
    changes, moments = optimizer.update(jax.grad(loss)(network, *minibatch), moments)
    return (optax.apply_updates(network, changes), moments), None


def update(carried, key):
    learner, state = carried
    state, steps = play(learner[0], state, key)
    advantages = advantages_of(steps, judge(learner[0], state.observation)[1])
    minibatches = jax.tree.map(lambda rows: rows.reshape(MINIBATCHES, -1, *rows.shape[2:]), (steps, advantages))
    return (jax.lax.scan(learn, learner, minibatches)[0], state), None


@jax.jit
def train(key):
    for_network, for_games, for_moves = jax.random.split(key, 3)
    network = new_network(for_network)
    state = jax.vmap(env.reset)(jax.random.split(for_games, BOARDS))
    start = (network, optimizer.init(network)), state
    return jax.lax.scan(update, start, jax.random.split(for_moves, UPDATES))[0][0][0]


class JaxAgent:
    def __init__(self, network):
        self.choose = jax.jit(lambda states: judge(network, states)[0].argmax(axis=1))

    def act(self, states, config):
        padded = np.resize(states, (1000, *config.shape))  # One shape, so that it compiles once.
        return np.asarray(self.choose(padded))[: len(states)]


if __name__ == "__main__":
    print(evaluate(load_agent("random"), env.config, games=1000))
    print(evaluate(JaxAgent(train(jax.random.key(0))), env.config, games=1000))
