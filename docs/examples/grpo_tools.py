"""Train a chat model on whole games with TRL's GRPO, through the tool of `ToolGame`.

python grpo_tools.py [MODEL]. The sizes here suit a CPU, and only show that the parts fit: raise them all on a GPU.
On one core it takes about twenty minutes.
"""

import random
import sys
import tempfile
from functools import partial
from typing import Any

import torch
from datasets import Dataset
from transformers import AutoModelForCausalLM, AutoTokenizer, set_seed
from transformers.utils import get_json_schema
from trl import GRPOConfig, GRPOTrainer, SFTConfig, SFTTrainer
from trl.chat_template_utils import qwen2_5_chat_template, supports_tool_calling

from mines_env.text import ToolGame

SIDE = 3
MINES = 2
MOST_TURNS = SIDE * SIDE - MINES + 2  # A game may open one cell a turn, and a call may be bad.
WARM_UP_STEPS = 24
GRPO_STEPS = 3
ROLLOUTS = 4
new_game = partial(ToolGame, width=SIDE, height=SIDE, mines=MINES, risk_reward=-1.0)

Message = dict[str, Any]


def a_random_game(seed: int) -> list[Message]:
    """A whole conversation. It shows how to call the tool, and to stop calling once the game is over."""
    game = new_game()
    messages: list[Message] = [{"role": "user", "content": game.reset(seed=seed)}]
    while not game.is_over:
        cell = {"row": random.randrange(SIDE), "column": random.randrange(SIDE)}
        call = {"type": "function", "function": {"name": "open_cell", "arguments": cell}}
        messages.append({"role": "assistant", "content": "", "tool_calls": [call]})
        messages.append({"role": "tool", "content": game.open_cell(**cell)})
    return [*messages, {"role": "assistant", "content": "Good game."}]


def a_turn(seed: int) -> dict[str, Any]:
    """One of the assistant's messages in a game, with all that came before it. Every eighth is a last one."""
    messages = a_random_game(seed)
    last = len(messages) - 1
    turn = last if seed % 8 == 0 else random.randrange(1, last, 2)
    tools = [get_json_schema(new_game().open_cell)]
    return {"prompt": messages[:turn], "completion": [messages[turn]], "tools": tools}


def tokens_for_a_game(tokenizer: Any) -> int:
    """TRL's limit covers all the turns of a rollout, and the tool's results too."""
    messages = a_random_game(seed=0)
    before = tokenizer.apply_chat_template(messages[:1], tokenize=False)
    after = tokenizer.apply_chat_template(messages[:3], tokenize=False)
    tokens_a_turn = len(tokenizer.encode(after)) - len(tokenizer.encode(before))
    return tokens_a_turn * (MOST_TURNS + 1)


def main(name: str, folder: str) -> None:
    set_seed(0)
    model = AutoModelForCausalLM.from_pretrained(name, dtype="float32")
    tokenizer = AutoTokenizer.from_pretrained(name, padding_side="left")
    shared = {"output_dir": folder, "save_strategy": "no", "report_to": "none", "disable_tqdm": True}
    shared |= {"use_cpu": not torch.cuda.is_available(), "bf16": False, "gradient_checkpointing": False}
    if not supports_tool_calling(tokenizer):  # A model that has never called a tool first learns the form.
        tokenizer.chat_template = qwen2_5_chat_template
        warm_up = SFTConfig(**shared, max_steps=WARM_UP_STEPS, per_device_train_batch_size=1, learning_rate=3e-4)
        turns = Dataset.from_list([a_turn(seed) for seed in range(WARM_UP_STEPS)])
        SFTTrainer(model, warm_up, train_dataset=turns, processing_class=tokenizer).train()

    # TRL gives each column to `reset`, and adds what that returns to the prompt. One seed is one group's game.
    games = Dataset.from_list([{"prompt": [{"role": "user", "content": ""}], "seed": seed} for seed in range(1000)])
    settings = GRPOConfig(
        **shared,
        max_steps=GRPO_STEPS,
        per_device_train_batch_size=ROLLOUTS,
        num_generations=ROLLOUTS,
        max_completion_length=tokens_for_a_game(tokenizer),
        max_tool_calling_iterations=MOST_TURNS,
        logging_steps=1,
    )
    trainer = GRPOTrainer(
        model, args=settings, train_dataset=games, processing_class=tokenizer, environment_factory=new_game
    )
    trainer.train()
    steps = [step for step in trainer.state.log_history if "reward" in step]
    print("Mean reward at each step:", [step["reward"] for step in steps])
    print("Tool calls a game:", [step["tools/call_frequency"] for step in steps])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as output:
        main(sys.argv[1] if len(sys.argv) > 1 else "HuggingFaceTB/SmolLM2-135M-Instruct", output)
