"""Slow, plain references that share no code with the product, and helpers to draw boards."""

import functools
import itertools
from collections import defaultdict
from fractions import Fraction

import numpy as np


def layout(*rows):
    return np.array([[cell == "*" for cell in row] for row in rows])


def state(*rows):
    return np.array([[".012345678F*".index(cell) for cell in row] for row in rows], np.uint8)


def neighbours(shape, y, x):
    steps = itertools.product((-1, 0, 1), repeat=2)
    near = [(y + dy, x + dx) for dy, dx in steps if dy or dx]
    return [(row, column) for row, column in near if 0 <= row < shape[0] and 0 <= column < shape[1]]


def counts(mines):
    return np.array(
        [sum(mines[near] for near in neighbours(mines.shape, *cell)) for cell in np.ndindex(mines.shape)], int
    ).reshape(mines.shape)


class NaiveGame:
    def __init__(self, mines):
        self.mines, self.counts = mines, counts(mines)
        self.opened, self.flags, self.hit = set(), set(), None

    @property
    def status(self):
        return "LOST" if self.hit else "WON" if len(self.opened) == (~self.mines).sum() else "PLAYING"

    def open(self, x, y):
        if self.status != "PLAYING" or (y, x) in self.opened | self.flags:
            return False
        if self.mines[y, x]:
            self.hit = (y, x)
            return True
        self.opened.add((y, x))
        if self.counts[y, x] == 0:
            for row, column in neighbours(self.mines.shape, y, x):
                self.open(column, row)
        return False

    def toggle_flag(self, x, y):
        if self.status == "PLAYING" and (y, x) not in self.opened:
            self.flags ^= {(y, x)}

    def chord(self, x, y):
        around = neighbours(self.mines.shape, y, x)
        if (y, x) not in self.opened or len(self.flags.intersection(around)) != self.counts[y, x]:
            return False
        return any(self.open(column, row) for row, column in around)

    @property
    def state_layer(self):
        codes = np.zeros(self.mines.shape, np.uint8)
        for cell in self.opened:
            codes[cell] = self.counts[cell] + 1
        for cell in self.flags:
            codes[cell] = 10
        if self.hit:
            codes[self.hit] = 11
        return codes


def naive_reward(
    game, x, y, reveal_reward=1, safe_reward=0, blind_reward=None, win_reward=1, mine_reward=-1, repeat_reward=-0.05
):
    """Make a move in a `NaiveGame`, and return what the manual says that it earns."""
    before = set(game.opened)
    if game.open(x, y):
        return mine_reward
    if game.opened == before:
        return repeat_reward
    for_reveals = reveal_reward * len(game.opened - before) / (~game.mines).sum()
    if game.status == "WON":
        return for_reveals + win_reward
    was_blind = before.isdisjoint(neighbours(game.mines.shape, y, x))
    return for_reveals + (blind_reward if was_blind and blind_reward is not None else safe_reward)


def naive_scaled(codes):
    eighths = {0: -1, 10: -1, 11: -2} | {count + 1: count for count in range(9)}
    return np.array([[[eighths[code] / 8 for code in row] for row in codes.tolist()]], np.float32)


def fitting_layouts(codes, mines):
    """Every layout that fits a state layer, by trying them all."""
    hidden = [cell for cell in np.ndindex(codes.shape) if codes[cell] in (0, 10)]
    hit = {cell for cell in np.ndindex(codes.shape) if codes[cell] == 11}
    numbered = [cell for cell in np.ndindex(codes.shape) if 1 <= codes[cell] <= 9]
    numbers = [(set(neighbours(codes.shape, *cell)), int(codes[cell]) - 1) for cell in numbered]
    left = mines - len(hit)
    for chosen in itertools.combinations(hidden, left) if left >= 0 else ():
        mined = hit.union(chosen)
        if all(len(mined & around) == count for around, count in numbers):
            candidate = codes == 11
            for cell in chosen:
                candidate[cell] = True
            yield candidate


def best_win_rate(codes, mines):
    """The share of layouts that perfect play wins, by a search without pruning."""
    layouts = [np.where(one, -1, counts(one))[codes == 0].tolist() for one in fitting_layouts(codes, mines)]

    @functools.cache
    def wins(members):
        best = 1
        for cell in range(len(layouts[0])):
            outcomes = defaultdict(list)
            for member in members:
                outcomes[layouts[member][cell]].append(member)
            if len(outcomes) > 1:
                best = max(best, sum(wins(tuple(part)) for shown, part in outcomes.items() if shown >= 0))
        return best

    return Fraction(wins(tuple(range(len(layouts)))), len(layouts))


def scattered_position(random, shape, density, clicks):
    """A state layer after some safe clicks anywhere, and its mine count."""
    mines = random.random(shape) < density
    mines.flat[random.integers(mines.size)] = False
    game = NaiveGame(mines)
    for y, x in random.permutation(np.argwhere(~mines))[:clicks].tolist():
        game.open(x, y)
    return game.state_layer, int(mines.sum())


def for_toollib(codes):
    return np.where(codes == 0, 10, codes.astype(int) - 1).tolist()


def grade_of(codes, mines):
    """A puzzle's grade, by trying every filling of the cells around ever more numbers."""
    numbers = [
        ([near for near in neighbours(codes.shape, *cell) if codes[near] == 0], codes[cell] - 1)
        for cell in np.ndindex(codes.shape)
        if codes[cell]
    ]
    numbers = [(around, count) for around, count in numbers if around]

    def fillings(group, marked):
        found = [dict.fromkeys(marked, 1)]
        for around, count in group:
            options = [
                {cell: int(cell in chosen) for cell in around} for chosen in itertools.combinations(around, count)
            ]
            found = [
                one | more for one in found for more in options if all(one.get(k, v) == v for k, v in more.items())
            ]
        return found

    def proves_safe(groups):
        marked, before = set(), None
        while marked != before:
            before = set(marked)
            for group in groups:
                found = fillings(group, marked)
                if any(not any(one[cell] for one in found) for cell in found[0]):
                    return True
                marked |= {cell for cell in found[0] if all(one[cell] for one in found)}
        return False

    singles = [[number] for number in numbers]
    pairs = [pair for pair in itertools.combinations(numbers, 2) if set(pair[0][0]) & set(pair[1][0])]
    for grade, groups in enumerate([singles, singles + pairs, [numbers]], 1):
        if proves_safe(groups):
            return grade
    return 5 if np.any(list(fitting_layouts(codes, mines)), axis=0)[codes == 0].all() else 4


def same(first, second):
    if isinstance(first, dict):
        return first.keys() == second.keys() and all(same(first[key], second[key]) for key in first)
    if isinstance(first, tuple) or first.dtype == object:
        return all(a is b is None or same(a, b) for a, b in zip(first, second, strict=True))
    return first.dtype == second.dtype and np.array_equal(first, second)
