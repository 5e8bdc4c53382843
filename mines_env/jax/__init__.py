"""The game as pure JAX functions, for training inside one jitted loop. It needs the extra `jax`."""

from mines_env.plumbing.checks import needs_extra

with needs_extra("jax", "mines_env.jax"):
    from mines_env.jax.env import JaxEnv, State, make

__all__ = ["JaxEnv", "State", "make"]
