"""The examples run as a user would run them."""

import ast
import sys

import numpy as np
import pytest
from PIL import Image

from tests.support import ROOT
from tests.support.gpu import wgpu_device
from tests.support.tools import run


def example(name, *arguments):
    return run(sys.executable, ROOT / "examples" / name, *arguments).decode()


def pixels(path):
    with Image.open(path) as picture:
        return np.asarray(picture.convert("RGB"), dtype=float)


@pytest.mark.usefixtures("gl")
def test_the_dust_gathers_around_each_star_in_its_colour(tmp_path):
    assert "after 60 steps" in example("simulate_swarm.py", tmp_path / "swarm.png")
    picture = pixels(tmp_path / "swarm.png")
    left, right = (picture[216:296, x - 40 : x + 40].mean((0, 1)) for x in (128, 384))
    assert (left.argmax(), right.argmax()) == (0, 2)
    assert min(left.max(), right.max()) > 5 * picture[:40].mean()


@pytest.mark.usefixtures("gl")
def test_each_bar_has_its_height_and_colour(tmp_path):
    example("pyglet_bars.py", tmp_path / "bars.png")
    picture = pixels(tmp_path / "bars.png")
    colors = [(255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 0)]
    heights = [(picture[:, 50 + 100 * i] == color).all(1).sum() for i, color in enumerate(colors)]
    assert heights == [80, 360, 160, 280]


def test_the_bodies_move_a_quarter_turn_from_their_velocity():
    wgpu_device()
    count, _, last = example("wgpu_bodies.py").partition("; the last is ")
    body = ast.literal_eval(last)
    assert count == "moved 1000 bodies"
    assert (list(body["position"]), body["travelled"]) == ([995, 3, 0], pytest.approx(5))
