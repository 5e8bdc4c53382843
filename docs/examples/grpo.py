"""Warm a chat model up on the puzzles' answers, and then train it on `move_reward` with TRL's GRPO.

python grpo.py [MODEL]. The sizes here suit a CPU, and only show that the parts fit: raise them all on a GPU.
"""

import random
import sys
import tempfile
from typing import Any

import torch
from datasets import Dataset
from transformers import AutoModelForCausalLM, AutoTokenizer, set_seed
from trl import GRPOConfig, GRPOTrainer, SFTConfig, SFTTrainer

from mines_agents import make_puzzles, move_reward
from mines_env import Configuration

BOARD = Configuration(width=4, height=4, mines=3)
TRAINING_PUZZLES = 200
TEST_PUZZLES = 24
WARM_UP_STEPS = 16
WARM_UP_BATCH = 2
GRPO_STEPS = 6
REPLIES_A_PUZZLE = 4
REPLY_TOKENS = 12


def with_an_answer(puzzle: dict[str, Any]) -> dict[str, Any]:
    row, column = random.choice(puzzle["answers"])
    return {"prompt": puzzle["prompt"], "completion": [{"role": "assistant", "content": rf"\boxed{{{row}, {column}}}"}]}


def report(stage: str, model: Any, tokenizer: Any, puzzles: Dataset) -> None:
    """Print what the model's likeliest replies earn."""
    prompts = tokenizer.apply_chat_template(
        list(puzzles["prompt"]), add_generation_prompt=True, padding=True, return_tensors="pt", return_dict=True
    ).to(model.device)
    tokens = model.eval().generate(**prompts, max_new_tokens=REPLY_TOKENS, do_sample=False, use_cache=True)
    replies = tokenizer.batch_decode(tokens[:, prompts["input_ids"].shape[1] :], skip_special_tokens=True)
    rewards = move_reward(replies, **puzzles.to_dict())
    counts = f"{rewards.count(1)} right, {rewards.count(0)} wrong, {rewards.count(-1)} invalid"
    print(f"{stage}: mean reward {sum(rewards) / len(rewards):+.2f} ({counts})")


def main(name: str, folder: str) -> None:
    set_seed(0)
    train = make_puzzles(BOARD, n=TRAINING_PUZZLES, grade=1, split="train")
    test = Dataset.from_list(make_puzzles(BOARD, n=TEST_PUZZLES, grade=1, split="test"))
    model = AutoModelForCausalLM.from_pretrained(name, dtype="float32")
    tokenizer = AutoTokenizer.from_pretrained(name, padding_side="left")
    report("Before", model, tokenizer, test)

    shared = {"output_dir": folder, "save_strategy": "no", "report_to": "none", "disable_tqdm": True}
    shared |= {"use_cpu": not torch.cuda.is_available(), "bf16": False, "gradient_checkpointing": False}
    # GRPO learns from differences between replies, so a model whose replies are all invalid learns nothing.
    warm_up = SFTConfig(
        **shared, max_steps=WARM_UP_STEPS, per_device_train_batch_size=WARM_UP_BATCH, learning_rate=1e-4
    )
    SFTTrainer(model, warm_up, train_dataset=Dataset.from_list([with_an_answer(row) for row in train])).train()
    report("After the warm-up", model, tokenizer, test)

    settings = GRPOConfig(
        **shared,
        max_steps=GRPO_STEPS,
        per_device_train_batch_size=REPLIES_A_PUZZLE,
        num_generations=REPLIES_A_PUZZLE,
        max_completion_length=REPLY_TOKENS,
        learning_rate=5e-6,
        logging_steps=1,
    )
    trainer = GRPOTrainer(model, reward_funcs=move_reward, args=settings, train_dataset=Dataset.from_list(train))
    trainer.train()
    print("Mean reward at each step:", [step["reward"] for step in trainer.state.log_history if "reward" in step])
    report("After GRPO", model, tokenizer, test)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as output:
        main(sys.argv[1] if len(sys.argv) > 1 else "HuggingFaceTB/SmolLM2-135M-Instruct", output)
