"""Boards that pandas, NumPy, spreadsheets and our own commands wrote."""

import os
import stat
import threading
import tracemalloc

import numpy as np
import pandas
import pytest

from mines_env import Configuration, Minesweeper, load_layout, load_position, save_layout, save_position
from mines_env.rendering.display import board_text, labelled_board_text
from mines_env.text import position_prompt
from references import counts, layout, state

LABELS = [{"header": header, "index": index} for header in (True, False) for index in (True, False)]
DIALECTS = [{}, {"sep": ";", "decimal": ","}, {"sep": "\t", "decimal": ","}, {"decimal": ","}, {"quoting": 1}]


def games(count):
    """Games in progress, with a flag, on boards of many shapes."""
    random = np.random.default_rng(0)
    for seed in range(count):
        width, height = random.integers(3, 13, 2)
        game = Minesweeper.create_game(Configuration(width=width, height=height, mines=width * height // 5), seed)
        game.open(0, 0)
        for y, x in random.permutation(np.argwhere(~game.mine_layer))[: width * height // 8]:
            game.open(x, y)
        game.toggle_flag(*np.argwhere(game.mine_layer)[0, ::-1])
        yield game


def frames(cells):
    yield (frame := pandas.DataFrame(cells))
    yield frame.set_axis(frame.index + 1).set_axis(frame.columns + 1, axis=1)
    yield frame.set_axis(frame.index + 1).set_axis(list("ABCDEFGHIJKL"[: frame.shape[1]]), axis=1)
    yield frame.add_prefix("col")


def layout_spellings(mines):
    numbers = np.where(mines, -1, counts(mines))
    yield from (mines, mines * 1, mines * 1.0, numbers, numbers * 1.0)
    yield from (np.where(mines, "*", "."), np.where(mines, "x", ""), np.where(mines, 1, np.nan))
    if (numbers == 0).any(axis=1)[1:-1].any() and (numbers[[0, -1]] != 0).any(axis=1).all():
        yield np.where(numbers == 0, np.nan, numbers) if (numbers[:, [0, -1]] != 0).any(axis=0).all() else numbers


def position_spellings(codes):
    symbols = np.array(list("H012345678F*"))[codes]
    yield from (symbols, codes, codes * 1.0)
    if (codes == 0).any() and (codes == 1).any():
        yield from (np.where(symbols == "0", "", symbols), np.where(symbols == "H", "", symbols))


@pytest.mark.slow
@pytest.mark.parametrize("labels", LABELS, ids=str)
def test_boards_from_pandas(tmp_path, labels):
    path, random = tmp_path / "board.csv", np.random.default_rng(0)
    for game in games(25):
        for cells in layout_spellings(game.mine_layer):
            for frame in frames(cells):
                frame.to_csv(path, **labels, **random.choice(DIALECTS))
                assert np.array_equal(load_layout(path), game.mine_layer), path.read_text()
        for cells in position_spellings(game.state_layer):
            for frame in frames(cells):
                frame.to_csv(path, **labels, **random.choice(DIALECTS))
                assert np.array_equal(load_position(path, game.config.mines)[0], game.state_layer), path.read_text()


@pytest.mark.parametrize("options", [{}, {"delimiter": ","}, {"fmt": "%d"}, {"fmt": "%2d", "header": "My board"}])
def test_boards_from_numpy(tmp_path, options):
    for game in games(10):
        np.savetxt(tmp_path / "a.txt", game.mine_layer, **options)
        assert np.array_equal(load_layout(tmp_path / "a.txt"), game.mine_layer)
        np.savetxt(tmp_path / "a.txt", game.state_layer, **options)
        assert np.array_equal(load_position(tmp_path / "a.txt", game.config.mines)[0], game.state_layer)


@pytest.mark.slow
def test_what_we_print_or_save_reads_back(tmp_path):
    path = tmp_path / "printed.txt"
    thin = [Minesweeper.from_layout(mines) for mines in (layout("..*.."), layout(*".*..."), layout("..", ".*"))]
    for game in [*games(30), *thin]:
        for move in ((0, 0), np.argwhere(game.mine_layer)[-1, ::-1]):  # The second loses.
            game.open(*move)
            codes, mines = game.state_layer, game.config.mines
            for text in (game, board_text(codes), labelled_board_text(codes), position_prompt(codes, mines), codes):
                path.write_text(f"{text}\n")
                assert np.array_equal(load_position(path, mines)[0], codes), text
            for name in ("a.mine", "a.txt", "a.csv", "a.TSV"):
                save_position(tmp_path / name, codes, mines)
                loaded, count = load_position(tmp_path / name)
                assert np.array_equal(loaded, codes) and count == mines, (tmp_path / name).read_text()
        path.write_text(str(game.mine_layer))
        assert np.array_equal(load_layout(path), game.mine_layer)


@pytest.mark.parametrize("size", ["3 2", "2 3", "3,2", "3 2 1", "3x2x1"])
def test_a_size_line(tmp_path, size):
    (tmp_path / "a.txt").write_text(f"{size}\n*..\n...\n")
    assert np.array_equal(load_layout(tmp_path / "a.txt"), layout("*..", "..."))


@pytest.mark.parametrize("text", [" 1. \n 1. \n", " 1.  \n 1.\n", " 1.\n 1.\n   \n", "3x2x1\n 1. \n 1. \n"])
def test_spaces_beside_an_unopened_cell_are_no_zeros(tmp_path, text):
    (tmp_path / "a.txt").write_text(text)
    assert np.array_equal(load_position(tmp_path / "a.txt", 1)[0], state("01.", "01."))


@pytest.mark.parametrize(
    ("load", "text", "message"),
    [
        (load_layout, "4 4\n*..\n...\n", "line 1 is too short for a row, and is not the size"),
        (load_layout, "My board,,\n,,\nx,,\n,,\n", "line 2: beside a title, an empty row could be"),
        (load_layout, "x,1,\n,1,\n", "line 2, cell 1: empty cell beside a mine"),
        (lambda path: load_position(path, 1), "1,,\n,,\n", "not clear whether empty cells"),
        (lambda path: load_position(path, 1), "0,1,10\n0,1,10\n", "must be a state layer"),
        (lambda path: load_position(path, 2), "*.\n.*\n", "use load_layout"),
    ],
)
def test_what_is_ambiguous_is_named(tmp_path, load, text, message):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(ValueError, match=message):
        load(tmp_path / "a.csv")


@pytest.mark.parametrize("labels", [{"index": False}, {"header": False}], ids=str)
def test_bits_that_could_be_labels_are_refused(tmp_path, labels):
    mines = layout("..", "*.", "..")
    pandas.DataFrame(1 * (mines if "index" in labels else mines.T)).to_csv(tmp_path / "a.csv", **labels)
    with pytest.raises(ValueError, match=r"ambiguous.*save_layout"):
        load_layout(tmp_path / "a.csv")


@pytest.mark.parametrize("name", ["a.txt", "a.csv", "a.tsv"])
def test_our_own_files_are_never_in_that_doubt(tmp_path, name):
    for mines in (layout(".*", "..", ".."), layout("...", "*..")):
        save_layout(tmp_path / name, mines)
        assert np.array_equal(load_layout(tmp_path / name), mines)


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf_16_without_a_mark_is_read_or_refused(tmp_path, encoding):
    for game in games(20):
        (tmp_path / "a.txt").write_bytes(str(game).encode(encoding))
        try:
            assert np.array_equal(load_position(tmp_path / "a.txt", game.config.mines)[0], game.state_layer)
        except ValueError as error:
            assert "not text" in str(error) or "unknown symbol" in str(error)


@pytest.mark.parametrize(
    "piece", ["1,", ".", "\n", ".\n", "a b ", "1," * 1000 + "\n", "." * 4000 + "\n", "\u00e9"], ids=len
)
def test_large_junk_is_refused_in_little_memory(tmp_path, piece):
    (tmp_path / "a.txt").write_text(piece * (16_000_000 // len(piece.encode())), encoding="utf-8")
    for load in (load_layout, lambda path: load_position(path, 1)):
        tracemalloc.start()
        with pytest.raises(ValueError, match=r"a\.txt: "):
            load(tmp_path / "a.txt")
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 150e6


@pytest.mark.slow
def test_the_largest_boards_come_back(tmp_path):
    mines = np.random.default_rng(0).random((1024, 1024)) < 0.2
    pandas.DataFrame(mines).to_csv(tmp_path / "a.csv")
    assert np.array_equal(load_layout(tmp_path / "a.csv"), mines)
    codes = np.where(mines, 0, 2)
    for name in ("a.mine", "a.csv"):
        save_position(tmp_path / name, codes, 5)
        assert np.array_equal(load_position(tmp_path / name)[0], codes)


@pytest.mark.posix
def test_a_save_keeps_the_mode_and_writes_a_pipe_directly(tmp_path):
    path, pipe = tmp_path / "a.txt", tmp_path / "pipe"
    path.touch(0o600)
    save_layout(path, layout("*."))
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    os.mkfifo(pipe)
    writer = threading.Thread(target=save_layout, args=(pipe, layout("*.")))
    writer.start()
    assert pipe.read_text() == "*.\n"
    writer.join()
    assert pipe.is_fifo()
