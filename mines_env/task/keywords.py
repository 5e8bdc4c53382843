"""The environments' keywords. Each is declared here once, with its type, default, description and check."""

import functools
import inspect
import textwrap
from collections.abc import Callable
from typing import Annotated, Any, NamedTuple, TypedDict, TypeVar, get_type_hints

from mines_env.plumbing.checks import check_boolean, check_choice, check_finite, check_integer

NO_LIMIT = 2**63 - 1
OBSERVATIONS = ("state", "one_hot", "scaled")

Function = TypeVar("Function", bound=Callable[..., Any])
Check = Callable[[str, Any], Any]


class Keyword(NamedTuple):
    default: Any
    about: str
    check: Check = lambda _, value: value  # `Configuration` checks the board's.


def _integer(low: int, high: int, or_none: bool = False) -> Check:
    return lambda name, value: None if or_none and value is None else check_integer(name, value, low, high)


def _finite_or_none(name: str, value: Any) -> float | None:
    return None if value is None else check_finite(name, value)


class BoardKeywords(TypedDict, total=False):
    level: Annotated[str, Keyword("beginner", '`"beginner"`, `"intermediate"` or `"expert"`.')]
    width: Annotated[
        int | None, Keyword(None, "Columns, in place of the level's. A changed size needs `mines` or `mine_rate` too.")
    ]
    height: Annotated[int | None, Keyword(None, "Rows, in place of the level's.")]
    mines: Annotated[int | None, Keyword(None, "The number of mines, in place of the level's.")]
    mine_rate: Annotated[float | None, Keyword(None, "The same, as a share of the cells.")]
    first_click: Annotated[str, Keyword("safe", '`"any"`, `"safe"`, `"opening"` or `"no_guess"`; see `Configuration`.')]


class ViewKeywords(TypedDict, total=False):
    observation: Annotated[
        str,
        Keyword(
            default="state",
            about='`"state"`, the `FieldState` codes as uint8 (height, width); `"one_hot"`, as (12, height, width); '
            'or `"scaled"`, as float32 (1, height, width).',
            check=lambda name, value: check_choice(name, value, OBSERVATIONS),
        ),
    ]


class RewardKeywords(TypedDict, total=False):
    reveal_reward: Annotated[
        float,
        Keyword(
            default=1.0, about="A move earns this times the share of the safe cells that it opened.", check=check_finite
        ),
    ]
    safe_reward: Annotated[
        float,
        Keyword(
            default=0.0, about="Added on a move that opens something and does not end the game.", check=check_finite
        ),
    ]
    blind_reward: Annotated[
        float | None,
        Keyword(
            default=None,
            about="In place of `safe_reward`, if no neighbour of the cell was open. None means the same as that.",
            check=_finite_or_none,
        ),
    ]
    win_reward: Annotated[float, Keyword(default=1.0, about="Added on the winning move.", check=check_finite)]
    mine_reward: Annotated[
        float, Keyword(default=-1.0, about="The reward of a move that hits a mine.", check=check_finite)
    ]
    repeat_reward: Annotated[
        float, Keyword(default=-0.05, about="The reward for a cell that is open or flagged.", check=check_finite)
    ]


class PlayKeywords(RewardKeywords, total=False):
    max_steps: Annotated[
        int | None,
        Keyword(
            default=None,
            about="The step that truncates a game; twice the cells by default.",
            check=_integer(1, NO_LIMIT, True),
        ),
    ]
    risks: Annotated[
        bool,
        Keyword(default=False, about='Add `"risks"`, `"cost"` and `"excess_risk"` to `info`.', check=check_boolean),
    ]
    risk_reward: Annotated[
        float, Keyword(default=0.0, about="This times a move's excess risk is added to its reward.", check=check_finite)
    ]
    num_layouts: Annotated[
        int | None,
        Keyword(
            default=None,
            about="Play only the first games of this many seeds. None means all.",
            check=_integer(1, 2**32 - 1, True),
        ),
    ]
    first_layout: Annotated[
        int, Keyword(default=0, about="The first of those seeds.", check=_integer(0, 2**63 - 2**32))
    ]


class TextKeywords(BoardKeywords, PlayKeywords, total=False):
    pass


class MixedKeywords(ViewKeywords, PlayKeywords, total=False):
    pass


class Keywords(BoardKeywords, ViewKeywords, PlayKeywords, total=False):
    pass


_HINTS = get_type_hints(Keywords, include_extras=True)
KEYWORDS: dict[str, Keyword] = {name: hint.__metadata__[0] for name, hint in _HINTS.items()}


def with_keywords(group: Any, *, and_others: bool = False, **defaults: Any) -> Callable[[Function], Function]:
    """Spell out a function's `**keywords` as those of `group`, in its signature and in what it is given.

    Args:
        group: One of the classes above.
        and_others: Whether the function takes further keywords too.
        **defaults: In place of the usual ones.
    """
    defaults = {name: KEYWORDS[name].default for name in group.__annotations__} | defaults
    spelt = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=_HINTS[name].__origin__)
        for name, default in defaults.items()
    ]

    def decorate(function: Any) -> Any:
        plain = inspect.signature(function)
        *own, others = plain.parameters.values()
        parameters = [*own, *spelt]
        if and_others:
            parameters.append(others)
        signature = plain.replace(parameters=parameters)

        @functools.wraps(function)
        def call(*arguments: Any, **keywords: Any) -> Any:
            if and_others:
                return function(*arguments, **keywords)
            unknown = [name for name in keywords if name not in signature.parameters]
            if unknown:
                raise TypeError(f"{function.__qualname__}() got an unexpected keyword argument {unknown[0]!r}")
            return function(*arguments, **defaults | keywords)

        call.__signature__ = signature  # type: ignore[attr-defined]
        return call

    return decorate


def describing_keywords(kind: Function) -> Function:
    """Put a line for each keyword at the top of a class's "Args:"."""
    lines = "".join(f"{name}: {keyword.about}\n" for name, keyword in KEYWORDS.items())
    kind.__doc__ = (inspect.getdoc(kind) or "").replace("Args:\n", "Args:\n" + textwrap.indent(lines, "    "))
    return kind
