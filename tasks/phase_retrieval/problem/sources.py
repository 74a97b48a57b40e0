"""Which files a trial scores, and which it may train on."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Literal

from phase_retrieval.files import bundled
from phase_retrieval.files.folders import IMAGES, find_files, find_images
from phase_retrieval.files.images import Fit, fingerprint, load_image, load_truth
from phase_retrieval.files.selection import Source, select
from phase_retrieval.problem import patterns

Split = Literal["test", "train"]
MIN_TRAINING_IMAGES = 3
NAMES_SHOWN = 5


def image_sources(images: Path | None, split: Split, limit: int | None) -> list[Source]:
    """The images whose measurements are simulated."""
    photographs = bundled.TRAINING if split == "train" else bundled.SCORED
    return select(find_images(images) if images else photographs, limit)


def measured_sources(measurement: Path, truths: Path | None, limit: int | None) -> dict[Source, Path | None]:
    """A user's measurements, each with its true image if there are any."""
    measured = _by_stem(measurement, patterns.SUFFIXES, "a measurement")
    chosen = select(list(measured.values()), limit)
    if truths is None:
        return dict.fromkeys(chosen)
    if truths.resolve() == measurement.resolve():
        raise ValueError(f"measurement and truths must be kept apart, got {truths} for both")
    if not (measurement.is_dir() or truths.is_dir()):
        return dict.fromkeys(chosen, truths)
    true = _by_stem(truths, (*IMAGES, ".npy"), "a true image")
    _refuse_unmatched(measured.keys() - true.keys(), "measurement needs a true image", truths)
    if measurement.is_dir():
        _refuse_unmatched(true.keys() - measured.keys(), "true image needs a measurement", measurement)
    return {source: true[source.stem].path for source in chosen}


def _by_stem(path: Path, suffixes: Sequence[str], kind: str) -> dict[str, Source]:
    sources = find_files(path, suffixes, kind) if path.is_dir() else [Source(path, path.name, "")]
    found: dict[str, Source] = {}
    for source in sources:
        if (first := found.setdefault(source.stem, source)) is not source:
            raise ValueError(
                f"a case goes by its file's name without the suffix, got both {first.name} and "
                f"{source.name} in {path}"
            )
    return found


def _refuse_unmatched(stems: Collection[str], rule: str, searched: Path) -> None:
    if stems:
        shown = ", ".join(sorted(stems)[:NAMES_SHOWN])
        more = f" and {len(stems) - NAMES_SHOWN} more" if len(stems) > NAMES_SHOWN else ""
        raise ValueError(f"each {rule} of the same name, got none for {shown}{more} in {searched}")


def scored_files(
    images: Path | None, split: Split, measurement: Path | None, truths: Path | None, limit: int | None
) -> list[Path]:
    """Every true image of a trial."""
    if measurement:
        return [truth for truth in measured_sources(measurement, truths, limit).values() if truth]
    return [source.path for source in image_sources(images, split, limit)]


def training_files(folder: Path | None, scored: Sequence[Path], size: int, fit: Fit) -> list[Path]:
    """The distinct images that are not being scored, in a shuffled order that their content fixes."""
    sources = find_images(folder) if folder else bundled.TRAINING
    distinct = {fingerprint(load_truth(source.path, size, fit)): source.path for source in sources}
    for path in scored:
        distinct.pop(fingerprint(load_image(path, size, fit)), None)
    if len(distinct) < MIN_TRAINING_IMAGES:
        raise ValueError(
            f"too few training images: training needs at least {MIN_TRAINING_IMAGES} distinct images that "
            f"are not also scored, got {len(distinct)} in {folder or 'the bundled photographs'}"
        )
    return [distinct[key] for key in sorted(distinct)]
