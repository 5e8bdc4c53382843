"""The lenient rule's last resort: the cell that a reply's sentences choose, where there is no doubt of it."""

import re

from mines_env.text.prose import Cell, Intent, Mention, mentions, plain

_AFTER_A_GERUND = re.compile(r"(?:open|reveal|click)ing\b[^.\d]*$")
_REACH = 40
_SENTENCE_END = re.compile(r"[.!?\n]")
# A cell without a verb is a choice only among words that cannot turn it into anything else.
_HARMLESS_PHRASES = re.compile(r"\b(?:not a mine|\d+ mines|\d+x\d+)\b")
_HARMLESS_WORDS = frozenset(
    [
        "a",
        "answer",
        "at",
        "be",
        "best",
        "cell",
        "certainly",
        "chance",
        "choice",
        "choose",
        "col",
        "column",
        "definitely",
        "final",
        "go",
        "good",
        "guess",
        "has",
        "i",
        "in",
        "is",
        "it",
        "ll",
        "looks",
        "low",
        "lowest",
        "luck",
        "move",
        "my",
        "next",
        "of",
        "on",
        "only",
        "pick",
        "probability",
        "risk",
        "row",
        "safe",
        "safest",
        "seems",
        "select",
        "should",
        "so",
        "the",
        "therefore",
        "think",
        "this",
        "thus",
        "try",
        "we",
        "will",
        "with",
        "x",
        "y",
        "yes",
    ]
)


def cell_in_prose(text: str, is_answer: bool) -> Cell | None:
    """Within a declared answer, a cell needs no verb and no brackets."""
    text = plain(text)
    named = [_as_meant(mention, text) for mention in mentions(text)]
    if not named or (text[-1] not in ".!?" and _is_cut_off(text[named[-1].end :])):
        return None
    for intents in ((Intent.OPEN, Intent.UNCLEAR), (Intent.CONSIDER,)):
        if places := [place for place, mention in enumerate(named) if mention.intent in intents]:
            chosen = named[places[-1]]
            is_alone = all(named[place].cell == chosen.cell for place in places)
            is_settled = chosen.intent is Intent.OPEN or _is_harmless(text[chosen.end :])
            return _unless_overturned(chosen, named[places[-1] + 1 :]) if is_alone and is_settled else None
    sentence_start = max(text.rfind(mark, 0, named[0].start) for mark in ".!?\n") + 1
    return only_cell(named, is_answer) if _is_harmless(text[sentence_start:]) else None


def only_cell(named: list[Mention], is_answer: bool) -> Cell | None:
    if len({mention.cell for mention in named}) != 1:
        return None
    if any(mention.intent in (Intent.AVOID, Intent.FLAG, Intent.UNCLEAR) for mention in named):
        return None
    return named[0].cell if is_answer or any(mention.is_marked for mention in named) else None


def _as_meant(mention: Mention, text: str) -> Mention:
    """Words such as "opening (1, 1)" may begin any judgement of that cell."""
    if mention.intent is Intent.OPEN and _AFTER_A_GERUND.search(text, max(mention.start - _REACH, 0), mention.start):
        return mention._replace(intent=Intent.CONSIDER)
    return mention


def _is_cut_off(rest: str) -> bool:
    """Whether a further sentence begins after the last cell, and breaks off."""
    return bool(_SENTENCE_END.search(rest)) and (rest[-1].isalpha() or rest[-1] == ",")


def _is_harmless(text: str) -> bool:
    return _HARMLESS_WORDS.issuperset(re.findall(r"[^\W\d]+|\?", _HARMLESS_PHRASES.sub(" ", text)))


def _unless_overturned(chosen: Mention, later: list[Mention]) -> Cell | None:
    for mention in later:
        if mention.cell == chosen.cell:
            if mention.intent in (Intent.AVOID, Intent.FLAG):
                return None
        elif mention.intent is Intent.FAVOUR or chosen.intent is Intent.CONSIDER:
            return None
    return None if chosen.intent is Intent.UNCLEAR else chosen.cell
