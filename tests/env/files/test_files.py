import contextlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mines_env import load_layout, load_position, save_layout, save_position
from references import layout, state

BOARD = layout("*...", "..*.", "....")
GRID = "*...\n..*.\n....\n"
POSITION = "4x3x2\n01HH\n01Fh\n01m?\n"
STATE = state("01..", "01F.", "01..")

SAVED_AS = {
    "clean": str.encode,
    "mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-32": lambda text: text.encode("utf-32"),
    "windows": lambda text: text.replace("\n", "\r\n").encode(),
    "old mac": lambda text: text.replace("\n", "\r").encode(),
    "blank lines": lambda text: ("\n \n" + text.replace("\n", "\n\n")).encode(),
    "no last line end": lambda text: text.rstrip("\n").encode(),
    "title": lambda text: f"Partie n\u00b0 3, d\u00e9cembre 2026\n{text}".encode("cp1252"),
    "pasted": lambda text: f"```text\n{text}```\n".encode(),
    "short title": lambda text: f"Board 1\n\n{text}".encode(),
}


@pytest.fixture
def file(tmp_path):
    def write(content, name="board.TXT"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
def test_files_as_people_save_them(file, save):
    for grid in (GRID, "1,0,0,0\n0,0,1,0\n0,0,0,0\n"):
        assert np.array_equal(load_layout(file(save(grid))), BOARD)
    codes, mines = load_position(file(save(POSITION + "Game over\n"), "game.MINE"))
    assert np.array_equal(codes, STATE) and (codes.dtype, mines) == (np.uint8, 2)
    assert np.array_equal(load_position(file(save(" 1..\n 1M.\n 1..\n")), 2)[0], STATE)


@pytest.mark.parametrize(
    "text",
    [
        "X211\n12m1\n0111\n",
        "-1 2  1 1\n 1 2 -1 1\n 0 1  1 1\n",
        '"*";".";".";"."\n".";".";"M";"."\n".";".";".";"."\n',
        "x\t.\t.\t.\n.\t.\tx\t.\n.\t.\t.\t.\n",
        "sep=,\nMy board,,,\n,,,\n*, ., ., .,\n., ., *, .,\n., ., ., .,\n,,,\n",
        ",1,0,0,0\n,0,0,1,0\n,0,0,0,0\n",
        "1.0 0.0 0.0 0.0\n0.0 0.0 1.000e+00 0.0\n0.0 0.0 0.0 0.0\n",
        "a,b,c,d\n1,0,0,0\n0,0,1,0\n0,0,0,0\n",
    ],
)
def test_layout_dialects(file, text):
    assert np.array_equal(load_layout(file(text)), BOARD)


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("*..o\n..*.\n", "a.txt", "line 1, cell 4: unknown symbol 'o'.*mistyped row"),
        ("oo*o\n..*.\n", "a.txt", "line 1"),
        ("*..\n..*.\n", "a.txt", "line 2 has 4 cells, but line 1 has 3"),
        ("*...\n\n..9.\n", "a.txt", "line 3, cell 3"),
        ("*,,.\n.,.,.\n", "a.csv", "line 1, cell 2: empty cell"),
        ("0120\n0100\n", "a.txt", "has no mine"),
        ("**\n", "a.txt", "safe cell"),
        ("", "a.txt", "no rows"),
        pytest.param("." * 1025, "a.txt", "at most 1024", id="wide"),
        pytest.param(b"." * (16 * 2**20 + 1), "a.txt", "16 MB", id="huge"),
        (b"\x04\x03\x00", "a.mbf", "cut off at byte 3"),
        (b"\x04\x03\x00\x02\x00\x00\x01", "a.mbf", "cut off at byte 7"),
        (b"\x04\x03\x00\x01\x00\x03", "a.mbf", "byte 4.*off the 4x3 board"),
        (b"\x04\x03\x00\x02\x01\x01\x01\x01", "a.abf", "byte 6.*twice"),
        (b"\x04\x03\x00\x00\x01\x01", "a.mbf", "byte 4.*goes on"),
        (POSITION, "a.mine", "load_position"),
    ],
)
def test_bad_layouts_name_the_file_and_the_place(file, content, name, message):
    with pytest.raises(ValueError, match=f"{name}: .*{message}"):
        load_layout(file(content, name))


@pytest.mark.parametrize(
    ("text", "mines", "message"),
    [
        (POSITION.replace("4x3", "5x3"), None, "line 2 has 4 cells.*says 5x3"),
        (POSITION.replace("4x3", "4x4"), None, "ends after 3 rows"),
        (POSITION.replace("4x3", "4x2"), None, "line 4 is one row too many"),
        (POSITION.replace("x2", "x7"), None, "from 0 to 6, got 7"),
        (POSITION.replace("F", "f"), None, "line 3, cell 3"),
        (POSITION, 3, "header says 2"),
        ("01..\n01..\n", None, "mine count must be given"),
        ("0l..\n01..\n", 1, "line 1, cell 2"),
        ("01..\n01.\n", 1, "line 2 has 3 cells"),
    ],
)
def test_bad_positions(file, text, mines, message):
    with pytest.raises(ValueError, match=message):
        load_position(file(text), mines)


def test_a_row_of_spaces_is_a_row_of_zeros(file):
    assert np.array_equal(load_position(file("   \n111\n...\n"), 1)[0], state("000", "111", "..."))


@pytest.mark.parametrize("name", ["a.txt", "a.csv", "a.tsv", "a.MBF", "a.abf", "a"])
@pytest.mark.parametrize("mines", [BOARD, BOARD[:1], BOARD[:, :1], BOARD[2:]])
def test_saved_layouts_come_back(tmp_path, name, mines):
    save_layout(tmp_path / name, mines)
    assert np.array_equal(load_layout(tmp_path / name), mines)
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_mbf_bytes_and_its_size_limit(tmp_path):
    save_layout(tmp_path / "a.mbf", BOARD)
    with pytest.raises(ValueError, match="at most 255"):
        save_layout(tmp_path / "a.mbf", np.zeros((1, 256), bool))
    assert (tmp_path / "a.mbf").read_bytes() == bytes([4, 3, 0, 2, 0, 0, 2, 1])


@pytest.mark.slow
@settings(max_examples=600)
@given(
    content=st.binary(max_size=24)
    | st.text(st.sampled_from('*.01239-xHF ,;\t"\n\n\rab\0\ufeff'), max_size=30).map(str.encode),
    start=st.sampled_from([b"", b"2x2x1\n", b"\xff\xfe", b"\x03\x03\x00", GRID.encode(), POSITION.encode()]),
    name=st.sampled_from(["fuzz.txt", "fuzz.mbf"]),
)
def test_readers_give_a_board_or_a_value_error(tmp_path_factory, content, start, name):
    path = tmp_path_factory.getbasetemp() / name
    path.write_bytes(start + content)
    with contextlib.suppress(ValueError):
        mines = load_layout(path)
        assert (mines.dtype, mines.ndim) == (bool, 2) and not mines.all()
    for given_mines in (None, 1):
        with contextlib.suppress(ValueError):
            codes, count = load_position(path, given_mines)
            assert codes.ndim == 2 and (codes >= 11).sum() <= 1 and codes.max() <= 11 and 0 <= count < codes.size


def test_a_position_above_its_solution_is_refused_at_the_first_false_count(file):
    assert load_layout(file("1 1 0\n-1 1 0\n")).sum() == 1
    with pytest.raises(ValueError, match="line 2, cell 1: the count 1 contradicts the mines"):
        load_layout(file("0 0 0\n1 1 0\n. 1 0\n0 0 0\n1 1 0\n-1 1 0\n"))


@pytest.mark.parametrize(
    "text", [". . . .\n. . 1 1\n0 0 1 -1\n0 0 1 1\n", "....\n..11\n001*\n0011\n", "1,1,0\n-1,1,0\n1,1,.\n.,.,.\n"]
)
def test_a_position_whose_counts_fit_its_solution_is_refused_where_the_notation_changes(file, text):
    for load in (load_layout, lambda path: load_position(path, mines=1)):
        with pytest.raises(ValueError, match="line 3: safe cells are written in another way"):
            load(file(text))


def test_dots_for_zeros_and_a_lost_game_are_one_board(file):
    assert load_layout(file(". . .\n1 1 .\n* 1 .\n1 1 .\n")).sum() == 1
    assert load_layout(file(". .\n1 1\n* 1\n1 1\n")).sum() == 1
    assert load_position(file(". .\n1 1\n* 1\n1 1\n"), mines=1)[0].shape == (4, 2)


def test_two_boards_are_refused_at_the_blank_line(file):
    with pytest.raises(ValueError, match="line 4 is blank"):
        load_layout(file(f"{GRID}\n{GRID}"))
    with pytest.raises(ValueError, match="line 3 is blank"):
        load_position(file("01H\n01H\n\n01H\n01H\n"), mines=2)


def test_a_star_that_the_counts_rule_out_is_not_the_mine_that_was_hit(file):
    assert np.array_equal(load_position(file("1 * H\n1 1 1\n"), mines=1)[0], state("1*.", "111"))
    with pytest.raises(ValueError, match=r"x=2, y=0.*rule out a mine"):
        load_position(file("1 F *\n1 1 1\n"), mines=1)


def test_a_save_replaces_a_board_and_nothing_else(file):
    save_layout(file(POSITION), BOARD)
    notes = file("Buy milk.\n", "notes.txt")
    for save in (lambda: save_layout(notes, BOARD), lambda: save_position(notes, STATE, 2)):
        with pytest.raises(ValueError, match="is not a board"):
            save()
    assert notes.read_text() == "Buy milk.\n"
