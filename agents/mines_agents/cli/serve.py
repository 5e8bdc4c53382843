"""`mines serve`."""

from dataclasses import asdict
from typing import Annotated

from typer import Option

from mines_agents.cli import options


@options.with_board
def serve(
    board: options.Board,
    host: Annotated[str, Option(help="Where to listen. By default only this machine can connect.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="The port.")] = 8000,
    most_games: Annotated[int, Option(help="Clients that may play at once.")] = 64,
    risk_reward: Annotated[float, Option(help="This times a move's excess risk is added to its reward.")] = 0.0,
) -> None:
    """Serve the text game by OpenEnv's protocol, until Ctrl-C."""
    from mines_env.text.serving import make_app

    app = make_app(most_games=most_games, risk_reward=risk_reward, **asdict(board.config()))
    import uvicorn  # It comes with OpenEnv, whose absence the import above explains.

    uvicorn.run(app, host=host, port=port)
