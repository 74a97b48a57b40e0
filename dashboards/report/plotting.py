"""One style for every figure, and the ways that a figure leaves matplotlib."""

import base64
import io
import re
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from dashboards.data import spans_decades
from harness.results.values import Level

# Okabe and Ito's colour-blind-safe palette, each with a marker and a dash of its own for print.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"]
MARKERS = "os^Dv<P"
DASHES = ["-", "--", "-.", ":", "-", "--", "-."]

mpl.rcParams.update(
    {
        "text.parse_math": False,  # a label with dollar signs is still text
        "font.size": 11,
        "legend.fontsize": 10,
        "legend.frameon": False,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.formatter.useoffset": False,
        "pdf.fonttype": 42,
    }
)
warnings.filterwarnings("ignore", r"Glyph \d+")


@dataclass(frozen=True)
class Chart:
    name: str
    caption: str
    figure: Figure

    def data_uri(self) -> str:
        written = io.BytesIO()
        self.figure.savefig(written, format="png", dpi=130)
        return png_uri(written.getvalue())

    def export(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        stem = re.sub(r"[^\w-]+", "_", self.name)[:100]
        for kind in ("png", "pdf"):
            self.figure.savefig(folder / f"{stem}.{kind}", dpi=300)


def png_uri(content: bytes) -> str:
    return "data:image/png;base64," + base64.b64encode(content).decode()


def new_axes(x: str, y: str, height: float = 3.6, grid: bool = True) -> tuple[Figure, Axes]:
    figure = Figure((5.6, height), layout="constrained")
    axes = figure.add_subplot(xlabel=short(x), ylabel=short(y), axisbelow=True)
    if grid:
        axes.grid(color="#e6e6e6")
    return figure, axes


def short(label: str, width: int = 60) -> str:
    return " ".join(label[: width - 1].split()) + "…" * (len(label) >= width)


def legend(figure: Figure, axes: Axes) -> None:
    """Below the axes, where it hides no data."""
    handles, labels = axes.get_legend_handles_labels()
    if labels:
        columns = max(1, min(4, 62 // (8 + max(map(len, labels)))))
        figure.legend(handles, labels, loc="outside lower center", ncols=columns)


def log_if_wide(axes: Axes, which: Literal["x", "y"], values: Iterable[float]) -> bool:
    values = list(values)
    if wide := spans_decades(values):
        axis = axes.xaxis if which == "x" else axes.yaxis
        (axes.set_xscale if which == "x" else axes.set_yscale)("log")
        if not spans_decades(values, 1000):
            axis.set_major_locator(LogLocator(subs=(1, 3) if spans_decades(values, 100) else (1, 2, 5)))
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axis.set_minor_formatter(NullFormatter())
    return wide


def parameter_axis(axes: Axes, levels: Mapping[Level, str]) -> dict[Level, float]:
    """Set the x axis up for a parameter's values and their labels, and give each value's place on it."""
    numeric = all(type(value) in (int, float) for _, value in levels)
    places = {level: level[1] if numeric else place for place, level in enumerate(levels)}
    if numeric:
        log_if_wide(axes, "x", places.values())
    if len(levels) <= 6 or not numeric:
        labels = [short(label, 20) for label in levels.values()]
        tilted: dict[str, Any] = {"rotation": 30, "ha": "right"} if sum(map(len, labels)) > 45 else {}
        axes.set_xticks(list(places.values()), labels, **tilted)
        axes.margins(x=0.08 if numeric else 0.6 / len(levels))
    return places
