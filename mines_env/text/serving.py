"""`Minesweeper-Text-v1` behind OpenEnv's protocol. This needs the extra `openenv`."""

import os
import uuid
from typing import Any

from gymnasium.error import ResetNeeded

from mines_env.plumbing.checks import check_integer, needs_extra
from mines_env.text.env import MinesweeperTextEnvV1
from mines_env.version import __version__

os.environ.setdefault("GRADIO_ANALYTICS_ENABLED", "False")  # OpenEnv imports Gradio, which would report its use.
with needs_extra("openenv", "serving the game"):
    from fastapi.responses import JSONResponse
    from openenv.core.env_server.http_server import create_fastapi_app
    from openenv.core.env_server.interfaces import Environment
    from openenv.core.env_server.types import Action, EnvironmentMetadata, Observation, State


class ReplyAction(Action):
    """A model's text, which `read_move` reads."""

    reply: str


class GameObservation(Observation):
    """What a player sees. `why` says why the last reply opened nothing, if it did."""

    prompt: str
    state: list[list[int]]
    mines: int
    why: str
    is_success: bool


class ServedGame(Environment):
    """One client's game. Nothing that it sends holds the mines, or the seed that lays them."""

    SUPPORTS_CONCURRENT_SESSIONS = True

    def __init__(self, keywords: dict[str, Any]) -> None:
        super().__init__()
        self._env = MinesweeperTextEnvV1(**keywords)
        self._state = State()

    def reset(self, seed: int | None = None, episode_id: str | None = None, **_: Any) -> GameObservation:
        prompt, info = self._env.reset(seed=seed)
        self._state = State(episode_id=episode_id or str(uuid.uuid4()))
        return self._shown(prompt, None, False, False, info)

    def step(self, action: ReplyAction, timeout_s: float | None = None, **_: Any) -> GameObservation:
        outcome = self._env.step(action.reply)
        self._state.step_count += 1
        return self._shown(*outcome)

    @property
    def state(self) -> State:
        return self._state

    def get_metadata(self) -> EnvironmentMetadata:
        description = f"Minesweeper on {self._env.config}. End each reply with \\boxed{{row, column}}."
        return EnvironmentMetadata(name="mines-env", description=description, version=__version__)

    def _shown(
        self, prompt: str, reward: float | None, terminated: bool, truncated: bool, info: Any
    ) -> GameObservation:
        board = {"state": self._env.game.state_layer.tolist(), "mines": self._env.config.mines}
        verdict = {"why": info["why"], "is_success": info["is_success"]}
        return GameObservation(prompt=prompt, reward=reward, done=terminated or truncated, **board, **verdict)


def make_app(*, most_games: int = 64, **keywords: Any) -> Any:
    """An ASGI application that gives each connection a game of its own, and serves `most_games` at once."""
    MinesweeperTextEnvV1(**keywords)  # A bad keyword fails here, and not in a client.
    app = create_fastapi_app(
        lambda: ServedGame(keywords), ReplyAction, GameObservation, check_integer("most_games", most_games, 1)
    )
    app.add_exception_handler(ResetNeeded, _ask_for_a_websocket)
    return app


def _ask_for_a_websocket(_request: Any, _error: Exception) -> JSONResponse:
    """OpenEnv makes a new environment for each plain HTTP call, so a step there finds no game."""
    detail = "A game needs a WebSocket: connect to /ws, as OpenEnv's clients do. A plain HTTP call keeps no game."
    return JSONResponse({"detail": detail}, status_code=400)
