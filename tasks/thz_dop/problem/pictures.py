"""A fit's pictures, as RGB arrays. Layouts are fixed, since solving them takes longer than a small fit."""

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from numpy.typing import NDArray

from thz_dop.problem.model import Complex, Maps, Real, Sampling, profiles

Picture = NDArray[np.uint8]
TITLES = ("amplitude", "depth (samples)", "width (1/samples)", "phase (rad)")
COLOURS = ("gray", "viridis", "cividis", "twilight")


def render(figure: Figure) -> Picture:
    canvas = FigureCanvasAgg(figure)
    canvas.draw()  # type: ignore[no-untyped-call]
    return np.array(canvas.buffer_rgba())[..., :3]  # type: ignore[no-untyped-call]


def maps_picture(maps: Maps, truth: Maps | None) -> Picture:
    """The four maps, with the truth below them on the same colour scales."""
    rows = {"estimate": maps} | ({"truth": truth} if truth else {})
    height = 3 * len(rows) + 0.9
    figure = Figure(figsize=(12, height))
    figure.subplots_adjust(0.03, 0.6 / height, 0.99, 1 - 0.35 / height, wspace=0.08, hspace=0.05)
    for column, panels in enumerate(figure.subplots(len(rows), 4, squeeze=False).T):
        values = [row[column] for row in rows.values()]
        # Percentiles, so that a few lost pixels don't wash out the rest.
        limits = np.percentile(values, [0.5, 99.5]) if column < 3 else (-np.pi, np.pi)
        for panel, label, value in zip(panels, rows, values, strict=True):
            image = panel.imshow(value, COLOURS[column], clim=limits, interpolation="nearest")
            panel.set(xticks=[], yticks=[], ylabel=label if column == 0 else "")
        panels[0].set_title(TITLES[column], y=1)
        bar = figure.add_axes((0.05 + 0.245 * column, 0.4 / height, 0.185, 0.12 / height))
        figure.colorbar(image, bar, orientation="horizontal", format="%.6g").ax.locator_params(nbins=4)
    return render(figure)


def loss_picture(pixel_loss: Real) -> Picture:
    """Each pixel's loss, on a logarithmic scale."""
    figure = Figure(figsize=(5.5, 4.5))
    panel = figure.add_subplot(title="loss ×10⁶", xlabel="y", ylabel="x")
    image = panel.imshow(np.maximum(pixel_loss * 1e6, 1e-9), "magma", norm="log", interpolation="nearest")
    figure.colorbar(image)
    return render(figure)


def profile_picture(measured: Complex, maps: Maps, sampling: Sampling, pixel: tuple[int, int]) -> Picture:
    """One pixel's measured profile (dots) and its fit (lines)."""
    fitted = profiles(Maps(*(values[pixel].reshape(1, 1) for values in maps)), sampling).ravel()
    figure = Figure(figsize=(8, 4.5))
    panel = figure.add_subplot(title=f"pixel {pixel}: measured (dots) and fitted", xlabel="z (samples)")
    for colour, label, part in (
        ("C0", "real", np.real),
        ("C1", "imaginary", np.imag),
        ("k", "magnitude", np.abs),
    ):
        panel.plot(sampling.z, part(measured), ".", color=colour, markersize=4)
        panel.plot(sampling.z, part(fitted), color=colour, label=label, linewidth=1)
    panel.legend(loc="upper right")
    return render(figure)
