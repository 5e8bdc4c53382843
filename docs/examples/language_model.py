"""Play Minesweeper-Text-v0 through any `prompt -> reply` function.

python language_model.py [MODEL] [GAMES] runs a chat model from Hugging Face, which needs transformers.
"""

import sys
from collections import Counter
from collections.abc import Callable
from typing import Any

import gymnasium

from mines_agents import replay
from mines_env import Minesweeper
from mines_env.text import parse_reply


def play(reply_to: Callable[[str], str], games: int, seed: int = 10**9, **keywords: Any) -> dict[str, Any]:
    """Game k is game k of an evaluation with the same seed. `keywords` are the environment's."""
    env = gymnasium.make("Minesweeper-Text-v0", **keywords)
    config = env.unwrapped.config
    wins = replies = invalid = 0
    losses: Counter[str] = Counter()
    for game_seed in range(seed, seed + games):
        prompt, info = env.reset(seed=game_seed)
        moves, terminated, truncated = [], False, False
        while not (terminated or truncated):
            reply = reply_to(prompt)
            prompt, _, terminated, truncated, info = env.step(reply)
            replies += 1
            invalid += info["invalid_reply"]
            if not info["invalid_reply"]:
                row, column = parse_reply(reply)
                moves.append(row * config.width + column)
        wins += info["is_success"]
        if not info["is_success"]:
            turns = list(replay(Minesweeper.create_game(config, game_seed), moves))
            losses["stalled" if truncated else turns[-1].verdict] += 1
    return {"win_rate": wins / games, "replies": replies, "invalid_replies": invalid, "losses": dict(losses)}


def chat_model(name: str) -> Callable[[str], str]:
    from transformers import pipeline, set_seed

    set_seed(0)
    generate = pipeline("text-generation", name, dtype="float32")

    def reply_to(prompt: str) -> str:
        # A very small model rarely keeps to a format, so its reply is begun for it.
        chat = [{"role": "user", "content": prompt}, {"role": "assistant", "content": "I open (row, column) = ("}]
        return generate(chat, max_new_tokens=5, do_sample=True)[0]["generated_text"][-1]["content"]

    return reply_to


if __name__ == "__main__":
    model = sys.argv[1] if len(sys.argv) > 1 else "HuggingFaceTB/SmolLM2-135M-Instruct"
    games = int(sys.argv[2]) if len(sys.argv) > 2 else 10
    print(play(chat_model(model), games, width=4, height=4, mines=2, max_steps=8))
