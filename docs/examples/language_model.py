"""Score a chat model from Hugging Face on whole games: python language_model.py [MODEL] [GAMES]"""

import sys

from transformers import pipeline, set_seed

from mines_agents import LanguageAgent, evaluate
from mines_env import Configuration


def chat_agent(name: str) -> LanguageAgent:
    generate = pipeline("text-generation", name, dtype="float32")

    def reply_to(prompts: list[str]) -> list[str]:
        # A very small model rarely keeps to a format, so its reply is begun for it.
        begun = {"role": "assistant", "content": r"\boxed{"}
        chats = [[{"role": "user", "content": prompt}, begun] for prompt in prompts]
        outputs = generate(chats, max_new_tokens=6, do_sample=True)
        return [output[0]["generated_text"][-1]["content"] for output in outputs]

    return LanguageAgent(reply_to, name)


if __name__ == "__main__":
    set_seed(0)
    agent = chat_agent(sys.argv[1] if len(sys.argv) > 1 else "HuggingFaceTB/SmolLM2-135M-Instruct")
    games = int(sys.argv[2]) if len(sys.argv) > 2 else 10
    result = evaluate(agent, Configuration(width=4, height=4, mines=2), games, diagnose=True)
    print(result, result.losses, f"{result.invalid_replies} invalid replies", sep="\n")
