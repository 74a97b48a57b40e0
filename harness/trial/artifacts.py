"""Turning a trial's folder into plain files and folders, which can be moved, served and uploaded safely."""

import os
import shutil
import stat
from collections.abc import Iterator
from pathlib import Path


def entries_below(folder: Path) -> Iterator[Path]:
    """Everything but the folders themselves. No link is followed."""
    for parent, folders, files in os.walk(folder):
        linked = [name for name in folders if Path(parent, name).is_symlink()]
        yield from (Path(parent, name) for name in sorted(files + linked))


def unused(path: Path) -> Path:
    """`path` or, if something is there, the same name with a number."""
    found, number = path, 1
    while os.path.lexists(found):
        number += 1
        found = path.with_name(f"{path.stem[:100]}-{number}{path.suffix[:20]}")
    return found


def vacate(folder: Path, name: str) -> Path:
    """Make room for a new file in `folder`. Writing through a link would change what it points at."""
    for part in reversed(Path(name).parents[:-1]):
        if (folder / part).is_symlink():
            (folder / part).unlink()
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    return path


def make_plain(folder: Path, origin: Path | None = None) -> None:
    """Replace each link below `folder`, which is `origin` or a copy of it.

    A link to another of its files or folders becomes a copy. Any other becomes NAME.link.txt, which says
    where it pointed: the target is not the harness's, and may be a whole data set.
    """
    origin = (origin or folder).resolve()
    _allow_access(folder)
    odd = [path for path in entries_below(folder) if not stat.S_ISREG(path.lstat().st_mode)]
    # All are resolved first, since one may lead through another.
    targets = {path: Path(os.path.realpath(origin / path.relative_to(folder))) for path in odd}
    siblings = {}
    for path, target in targets.items():
        was_link = path.is_symlink()
        path.unlink()
        sibling = folder / target.relative_to(origin) if target.is_relative_to(origin) else None
        if sibling and sibling not in targets and sibling.exists() and not path.is_relative_to(sibling):
            siblings[path] = sibling
        elif was_link:  # a pipe or a socket holds nothing to keep
            note = unused(path.with_name(f"{path.name[:60]}.link.txt"))
            note.write_bytes(os.fsencode(target) + b"\n")
    for path, sibling in sorted(siblings.items(), key=lambda pair: pair[1].is_dir()):
        if sibling.is_dir():
            shutil.copytree(sibling, path, copy_function=_duplicate)
        else:
            _duplicate(sibling, path)


def hand_over(folder: Path, target: Path, keep: bool) -> None:
    """Move a trial's files to `target` as plain ones, or copy them if the trial is to `keep` them."""
    if folder.is_symlink() or not folder.is_dir() or not any(folder.iterdir()):
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    if keep:
        _allow_access(folder)
        shutil.copytree(folder, target, symlinks=True, copy_function=_copy_if_file)
        make_plain(target, folder)
    else:
        make_plain(folder)
        shutil.move(folder, target)


def _copy_if_file(source: str, target: str) -> None:
    if Path(source).is_file():
        shutil.copyfile(source, target)


def _duplicate(source: str | Path, target: str | Path) -> None:
    try:
        os.link(source, target)
    except OSError:  # not every file system has hard links
        shutil.copyfile(source, target)


def _allow_access(folder: Path) -> None:
    """A copied input can be read-only, and then couldn't be moved or removed."""
    if (mode := folder.stat().st_mode) & stat.S_IRWXU != stat.S_IRWXU:
        folder.chmod(mode | stat.S_IRWXU)
    for entry in folder.iterdir():
        status = entry.lstat()
        if stat.S_ISDIR(status.st_mode):
            _allow_access(entry)
        elif stat.S_ISREG(status.st_mode) and status.st_nlink == 1 and not status.st_mode & stat.S_IRUSR:
            entry.chmod(status.st_mode | stat.S_IRUSR)
