"""Synthetic scenes with true maps. They are this project's own, not the data of Wong et al.

Each is drawn on the unit square, so it shows the same thing at any size.
"""

import numpy as np
from numpy.typing import NDArray

from thz_dop.problem.model import REFERENCE_PEAK, Maps, Real, wrap

Mask = NDArray[np.bool_]


def box(x: Real, y: Real, top: float, left: float, height: float, width: float) -> Mask:
    return (top <= x) & (x < top + height) & (left <= y) & (y < left + width)


def usaf(x: Real, y: Real) -> Maps:
    """A USAF-1951 target: metal bars, six samples proud of a tilted substrate.

    An element is three bars each way, five times as long as wide, and 2^(1/6) finer than the last.
    """
    metal = box(x, y, 0.8, 0.84, 0.12, 0.12)
    for left, elements in ((0.04, range(4)), (0.57, range(4, 9))):
        top = 0.04
        for element in elements:
            bar = 0.044 * 2 ** (-element / 6)
            for offset in (0, 2 * bar, 4 * bar):
                metal |= box(x, y, top + offset, left, bar, 5 * bar)
                metal |= box(x, y, top, left + 6 * bar + offset, 5 * bar, bar)
            top += 6.3 * bar
    return Maps(
        amplitude=np.where(metal, 1.0, 0.4),
        depth=6301 + 2 * x + y - 6 * metal,
        width=np.where(metal, 0.1, 0.095),
        phase=np.where(metal, 1.0, -0.8) + 0.6 * (y - x),
    )


def bearing(x: Real, y: Real) -> Maps:
    """A ball bearing on a plate: two rounded races and eight balls. Steep surfaces return less."""
    radius, angle = np.hypot(x - 0.5, y - 0.5), np.arctan2(y - 0.5, x - 0.5)
    to_ball = np.abs(radius * np.exp(1j * wrap(8 * angle) / 8) - 0.27)
    height, facing = np.zeros_like(x), np.zeros_like(x)
    for distance, half_width, rise in (
        (radius - 0.4, 0.06, 10),
        (radius - 0.13, 0.06, 10),
        (to_ball, 0.08, 14),
    ):
        dome = np.sqrt(np.clip(1 - (distance / half_width) ** 2, 0, None))
        height, facing = np.maximum(height, rise * dome), np.maximum(facing, dome)
    return Maps(
        amplitude=np.where(facing > 0, 0.25 + 0.75 * facing**2, 0.45),
        depth=6306 + x - height,
        width=np.where(facing > 0, 0.085 + 0.02 * facing, 0.1),
        phase=0.25 * height - 1.5 + 0.5 * y,
    )


def pcb(x: Real, y: Real) -> Maps:
    """A warped circuit board: copper tracks, a ground plane, drilled pads and a chip."""
    copper, hole = box(x, y, 0.8, 0.06, 0.14, 0.88), np.zeros(x.shape, bool)
    for track, row in enumerate((0.22, 0.34, 0.46, 0.58)):
        bend = 0.66 + 0.08 * track
        copper |= box(x, y, row - 0.02, 0.12, 0.04, bend - 0.1) | box(
            x, y, 0.06, bend - 0.02, row - 0.04, 0.04
        )
        to_pad = np.hypot(x - row, y - 0.12)
        copper |= to_pad < 0.05
        hole |= to_pad < 0.02
    chip = box(x, y, 0.15, 0.3, 0.5, 0.24)
    parts = [hole, chip, copper]
    return Maps(
        amplitude=np.select(parts, [0.1, 0.55, 1.0], 0.35),
        depth=6300 + 6 * ((x - 0.5) ** 2 + (y - 0.5) ** 2) - np.select(parts, [-3.0, 7.0, 1.5], 0.0),
        width=np.select(parts, [0.085, 0.095, 0.105], 0.09),
        phase=np.select(parts, [0.0, -2.0, 1.2], -0.5) + 0.8 * x,
    )


def random_shape(x: Real, y: Real, rng: np.random.Generator) -> tuple[Mask, Real]:
    """A block, a group of bars, an ellipse or a winding ridge, and a dome that rises from 0 to 1 over it."""
    turned = (x + 1j * y - complex(*rng.random(2))) * np.exp(1j * rng.choice([0, rng.uniform(0, np.pi)]))
    u, v = turned.real / rng.uniform(0.08, 0.3), turned.imag / rng.uniform(0.08, 0.3)
    bar = rng.uniform(0.016, 0.05)
    block = np.maximum(np.abs(u), np.abs(v))
    bars = np.where(turned.real % (2 * bar) < bar, block, 1)
    ridge = np.abs(turned.imag + 0.1 * np.sin(rng.uniform(0, 9) * turned.real)) / (2 * bar)
    distance = (block, bars, np.hypot(u, v), ridge)[rng.integers(4)]
    return distance < 1, np.clip(1 - distance**2, 0, None) ** rng.uniform(0.5, 1.5)


def random_scene(x: Real, y: Real, seed: int) -> Maps:
    """Nine shapes on a background, each flat, sloping or curved, with a material of its own.

    The phase is one smooth field, constant on each shape, or proportional to the depth.
    """
    rng = np.random.default_rng([seed, 1])  # apart from the noise's stream
    level, relief, darkest = rng.uniform(6285, 6315), rng.uniform(3, 18), rng.uniform(0.2, 0.5)

    def slope(size: float) -> Real:
        along_x, along_y = rng.normal(0, size, 2) * rng.integers(2)
        return np.asarray(along_x * (x - 0.5) + along_y * (y - 0.5))

    maps = np.zeros((4, *x.shape))
    for layer in range(10):
        inside, dome = random_shape(x, y, rng) if layer else (np.ones(x.shape, bool), x * y)
        dome = dome * rng.integers(2)
        foot, top = rng.uniform(darkest, 1, 2)
        amplitude = (foot + (top - foot) * dome) * np.exp(slope(0.15))
        depth = level + relief * (rng.uniform(-1, 1) + slope(0.5) + rng.uniform(-0.7, 0.7) * dome)
        width = rng.uniform(0.07, 0.105) + rng.uniform(-0.01, 0.006) * dome
        values = (amplitude, depth.clip(6260, 6340), width, np.full(x.shape, rng.uniform(-np.pi, np.pi)))
        maps = np.where(inside, values, maps)
    smooth = slope(4) + np.sin(rng.uniform(0, 6) * x + rng.uniform(0, 6) * y)
    scene = Maps(*maps)
    return scene._replace(phase=(smooth, scene.phase, rng.uniform(0.1, 0.7) * scene.depth)[seed % 3])


SCENES = {"usaf": usaf, "object": bearing, "pcb": pcb}


def true_maps(scene: str, size: int, seed: int = 0) -> Maps:
    """A scene's maps, each (size, size), with a peak amplitude of 2,000. `seed` draws the scene "random"."""
    x, y = (np.indices((size, size)) + 0.5) / size
    maps = random_scene(x, y, seed) if scene == "random" else SCENES[scene](x, y)
    return maps._replace(
        amplitude=maps.amplitude / maps.amplitude.max() * REFERENCE_PEAK, phase=wrap(maps.phase)
    )
