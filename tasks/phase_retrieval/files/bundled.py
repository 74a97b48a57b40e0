"""The photographs inside scikit-image's wheel, which stand in where no folder is given."""

from pathlib import Path

import skimage.data

from phase_retrieval.files.selection import Source

FOLDER = Path(skimage.data.__file__).parent


def _sources(**groups: str) -> list[Source]:
    return [Source(FOLDER / name, name, group) for group, names in groups.items() for name in names.split()]


SCORED = _sources(
    natural="camera.png astronaut.png chelsea.png coffee.png rocket.jpg coins.png",
    unnatural="ihc.png hubble_deep_field.jpg",
)
# Enough to try training out, and far too few to train well.
TRAINING = _sources(
    photos="brick.png cell.png clock_motion.png grass.png gravel.png moon.png motorcycle_left.png retina.jpg"
)
