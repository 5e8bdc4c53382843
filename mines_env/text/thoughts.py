"""A reply without the model's thoughts, and without the tokens that end it."""

import re

_NAMES = r"(?:seed:)?(?:think(?:ing)?|thought|reasoning)"
_MARK = re.compile(
    # Tags; the channels of gpt-oss and of Gemma; and what is left of the former once a server strips its tokens.
    rf"(?P<opens>(?i:<{_NAMES}>|\[think\])|<\|channel\|>analysis|<\|channel>thought|\Aanalysis(?=[A-Z(]))"
    rf"|(?P<closes>(?i:</{_NAMES}>|\[/think\])|<channel\|>)"
    r"|(?P<speaks><\|channel\|>(?:final|commentary)|assistant(?:final|commentary))"
)
_SPECIAL_TOKEN = re.compile(
    r"<[|\uff5c](?!(?:begin|end)_of_box)[^<>\s]{1,30}[|\uff5c]>|<(?:/s|eos|pad|end_of_turn|turn\||seed:eos)>"
)


def spoken_parts(reply: str) -> list[str]:
    """The text before, between and after the thoughts. There is none if a thought never closes."""
    parts: list[str] = []
    depth = 0
    start = 0
    for mark in _MARK.finditer(reply):
        if mark.lastgroup == "opens":
            if depth == 0:
                parts.append(reply[start : mark.start()])
            depth += 1
        elif mark.lastgroup == "closes" and depth:
            depth -= 1
        else:
            # Some chat templates open the thought in the prompt.
            parts = []
            depth = 0
        start = mark.end()
    if depth:
        return []
    parts.append(reply[start:])
    return [_SPECIAL_TOKEN.sub(" ", part) for part in parts]
