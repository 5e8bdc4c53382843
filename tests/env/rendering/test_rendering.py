import io

import gymnasium
import numpy as np
import pygame
import pytest
from PIL import Image

from mines_env import Minesweeper
from mines_env.rendering import board_image, contact_sheet, heat_map
from references import layout, state


def has_colour(pixels, colour):
    return (np.asarray(pixels) == colour).all(axis=-1).any()


def test_every_code_has_its_own_tile_and_numbers_their_classic_colours():
    tiles = np.split(board_image(state(".012345678F*")), 12, axis=1)
    assert len({tile.tobytes() for tile in tiles}) == 12
    assert has_colour(tiles[2], (0, 0, 255)) and has_colour(tiles[3], (0, 128, 0)) and has_colour(tiles[4], (255, 0, 0))


def test_render_modes():
    frames = {}
    for mode in ("ansi", "rgb_array", "human"):
        env = gymnasium.make("Minesweeper-v0", width=3, height=2, mines=1, render_mode=mode)
        env.reset(options={"layout": layout("..*", "...")})
        env.step(0)
        frames[mode] = env.render()
    assert frames["ansi"] == "0 1 .\n0 1 ." and frames["human"] is None
    assert frames["rgb_array"].shape == (64, 96, 3)
    assert np.array_equal(pygame.surfarray.array3d(pygame.display.get_surface()).swapaxes(0, 1), frames["rgb_array"])
    env.close()
    assert not pygame.display.get_init()


def test_a_batch_renders_each_board():
    envs = gymnasium.make_vec("Minesweeper-v0", 3, render_mode="rgb_array")
    envs.reset(seed=0)
    states = envs.step([0, 1, 2])[0]
    assert np.array_equal(envs.render(), [board_image(codes) for codes in states])
    assert contact_sheet(states).shape == (608, 608, 3)


@pytest.mark.slow
def test_record_video(tmp_path):
    env = gymnasium.wrappers.RecordVideo(
        gymnasium.make("Minesweeper-v0", render_mode="rgb_array"), str(tmp_path / "videos")
    )
    env.reset(seed=0)
    env.step(0)
    env.close()
    assert next(tmp_path.glob("videos/*.mp4")).stat().st_size > 1000


def test_a_heat_map_colours_unopened_cells_by_value():
    codes = state("1.", "..")
    picture = heat_map(codes, [[0, 0], [1, 0.5]], move=(1, 0), caption="$x^$")
    assert has_colour(picture, (255, 122, 0)) and has_colour(picture, (0, 0, 255))
    assert np.array_equal(heat_map(codes, [[0, 0], [1, 0.5]]), heat_map(codes, [[1, 0], [1, 0.5]]))
    assert not np.array_equal(heat_map(codes, [[0, 0], [1, 0.5]]), heat_map(codes, [[0, 0], [0.5, 1]]))
    for bad in ([[0, 1]], [[0, np.inf], [0, 0]], [[0, np.nan], [0, 0]]):
        with pytest.raises(ValueError, match="values must"):
            heat_map(codes, bad)


def test_a_game_shows_itself_in_a_notebook():
    game = Minesweeper.from_layout(layout("..*"))
    assert np.array_equal(Image.open(io.BytesIO(game._repr_png_())), board_image(game.state_layer))


def test_heat_takes_any_range_and_a_policy_shows_only_its_choices():
    def corners(values, **keywords):
        pixels = np.array(heat_map(state("...1"), values, min_width=328, **keywords))
        return [pixels[16, 104 + 32 * x].tolist() for x in range(3)]

    expected = corners([[0, 0.5, 1, 0]])
    assert (
        corners([[-7, -3, 1, np.nan]])
        == corners([[0.2, 0.3, 0.4, 0]], limits=(0.2, 0.4))[:1] + expected[1:]
        == expected
    )
    assert corners(np.float32([[0.001, 0, 0.999, 0]]))[:2] == corners(None)[:2] != expected[:2]
