"""Train a chat model on whole games with TRL's GRPO, through the tool of `ToolGame`.

python grpo_tools.py [MODEL]. The sizes here suit a CPU, and only show that the parts fit: raise them all on a GPU.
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

SIDE = 4
MINES = 2
WARM_UP_STEPS = 16
GRPO_STEPS = 3
ROLLOUTS = 4
SPARE_TURNS = 4  # For bad calls, and a few words between the calls.
new_game = partial(ToolGame, width=SIDE, height=SIDE, mines=MINES, risk_reward=-1.0)


def a_first_move(seed: int) -> dict[str, Any]:
    game = new_game()
    cell = {"row": random.randrange(SIDE), "column": random.randrange(SIDE)}
    call = {"type": "function", "function": {"name": "open_cell", "arguments": cell}}
    return {
        "prompt": [{"role": "user", "content": game.reset(seed=seed)}],
        "completion": [{"role": "assistant", "content": "", "tool_calls": [call]}],
        "tools": [get_json_schema(game.open_cell)],
    }


def tokens_for_a_game(tokenizer: Any) -> int:
    """TRL's limit covers all the turns of a rollout, and the tool's results too. A game may open one cell a turn."""
    example = a_first_move(seed=0)
    game = new_game()
    game.reset(seed=0)
    result = {"role": "tool", "content": game.open_cell(0, 0)}
    before = tokenizer.apply_chat_template(example["prompt"], tokenize=False)
    after = tokenizer.apply_chat_template([*example["prompt"], *example["completion"], result], tokenize=False)
    turn = len(tokenizer.encode(after)) - len(tokenizer.encode(before))
    safe_cells = SIDE * SIDE - MINES
    return turn * (safe_cells + SPARE_TURNS)


def main(name: str, folder: str) -> None:
    set_seed(0)
    model = AutoModelForCausalLM.from_pretrained(name, dtype="float32")
    tokenizer = AutoTokenizer.from_pretrained(name, padding_side="left")
    shared = {"output_dir": folder, "save_strategy": "no", "report_to": "none", "disable_tqdm": True}
    shared |= {"use_cpu": not torch.cuda.is_available(), "bf16": False, "gradient_checkpointing": False}
    if not supports_tool_calling(tokenizer):  # A model that has never called a tool first learns the form.
        tokenizer.chat_template = qwen2_5_chat_template
        warm_up = SFTConfig(**shared, max_steps=WARM_UP_STEPS, per_device_train_batch_size=1, learning_rate=3e-4)
        moves = Dataset.from_list([a_first_move(seed) for seed in range(WARM_UP_STEPS)])
        SFTTrainer(model, warm_up, train_dataset=moves, processing_class=tokenizer).train()

    # TRL gives each column to `reset`, and adds what that returns to the prompt. One seed is one group's game.
    games = Dataset.from_list([{"prompt": [{"role": "user", "content": ""}], "seed": seed} for seed in range(1000)])
    settings = GRPOConfig(
        **shared,
        max_steps=GRPO_STEPS,
        per_device_train_batch_size=ROLLOUTS,
        num_generations=ROLLOUTS,
        max_completion_length=tokens_for_a_game(tokenizer),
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
