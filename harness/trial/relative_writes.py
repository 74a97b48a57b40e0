"""A trial works in a mirror of the user's folder. What it writes there joins its files when it has ended."""

import filecmp
import json
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from harness.trial.artifacts import unused
from harness.trial.inside import watching
from harness.trial.inside.mirror import FOLDER, PROJECT, Mirror, entries_below
from harness.trial.messages import Job

MOST_LINKS = 300  # for the folders above the parent, each of which costs a link for every entry


def enter(job: Job, project: Path, pinned: Mapping[str, bytes]) -> Mirror:
    """Make the mirror, and move this process into it. The `pinned` files hold that text, whatever is real."""
    folder, real = str(job.folder.resolve()), str(project)
    mirror = watching.Process.mirror = Mirror(folder)
    os.environ.update({FOLDER: folder, PROJECT: real, "PWD": mirror.root + real})
    with watching.unwatched():
        (job.folder / "project").write_bytes(os.fsencode(real))
        mirror.link_entries(real)
        _link_above(mirror, project)
        os.chdir(mirror.root + real)
        for path, text in pinned.items():
            mirror.claim(mirror.root + path, content=False)
            Path(mirror.root + path).parent.mkdir(parents=True, exist_ok=True)
            mirror.copy(mirror.root + path, text)
        _put_back(job, mirror)
    watching.note("made", mirror.root)
    return mirror


def _link_above(mirror: Mirror, project: Path) -> None:
    room = MOST_LINKS
    for folder in project.parents:
        with suppress(OSError):
            count = 0 if folder == project.parent else len(list(folder.iterdir()))
            if count <= room:
                room -= count
                mirror.link_entries(str(folder))


def _put_back(job: Job, mirror: Mirror) -> None:
    """A trial that resumes from its checkpoint finds its files where it wrote them."""
    with suppress(FileNotFoundError):
        for real, collected in json.loads((job.folder / "collected").read_bytes()).items():
            if os.path.lexists(job.files / collected):
                mirror.claim(mirror.root + real, content=False)
                Path(mirror.root + real).parent.mkdir(parents=True, exist_ok=True)
                (job.files / collected).replace(mirror.root + real)
        (job.folder / "collected").unlink()


def collect(job: Job) -> None:
    """Move what was written to the trial's files, and remove the mirror. Nothing may be using it."""
    mirror = Mirror(str(job.folder.resolve()))
    if not Path(mirror.root).is_dir():
        return
    written = list(_written(mirror))
    if written and not job.files.is_symlink():
        project = os.fsdecode((job.folder / "project").read_bytes())
        links = {path: os.path.realpath(path) for path in written if Path(path).is_symlink()}
        places = {path: _move(Path(path), job.files, _name(mirror, path, project)) for path in written}
        for path, target in links.items():
            if real := mirror.real(target):
                moved = places.get(target) or job.files / _name(mirror, target, project)
                places[path].unlink()
                places[path].symlink_to(moved.absolute() if moved.exists() else real)
        names = {mirror.real(path): str(place.relative_to(job.files)) for path, place in places.items()}
        (job.folder / "collected").write_text(json.dumps(names))
    shutil.rmtree(mirror.root)
    (job.folder / "copies").unlink(missing_ok=True)


def _written(mirror: Mirror) -> Iterator[str]:
    for entry in entries_below(mirror.root):
        if not (mirror.is_link(entry.path) if entry.is_symlink() else mirror.is_copy(entry.path)):
            yield entry.path


def own_files() -> set[str]:
    """The plain files that this trial has written so far, by their paths from the current folder."""
    if not (mirror := watching.Process.mirror):
        return set()
    plain = (entry.path for entry in entries_below(mirror.root) if entry.is_file(follow_symlinks=False))
    return {os.path.relpath(path) for path in plain if not mirror.is_copy(path)}


def _name(mirror: Mirror, path: str, project: str) -> Path:
    """../out/a.pt is parent/out/a.pt."""
    parts = Path(os.path.relpath(path, mirror.root + project)).parts
    return Path(*("parent" if part == ".." else part for part in parts))


def _move(path: Path, files: Path, name: Path) -> Path:
    """Never through a link, and never over another file. One that was logged to MLflow is there already."""
    place = files
    for part in name.parts[:-1]:
        place /= part
        if place.is_symlink() or (place.exists() and not place.is_dir()):
            place = place.with_name(f"written-{part}")
    place.mkdir(parents=True, exist_ok=True)
    place /= name.name
    if path.is_symlink() or place.is_symlink() or not (place.is_file() and filecmp.cmp(path, place, False)):
        place = unused(place)
    return path.replace(place)
