"""From the journal to what a result depends on, and whether any of that has changed since."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from harness.errors import InputError
from harness.records import Read
from harness.task.configs import yaml_digest
from harness.task.content import content_digest, files_in, is_hidden, text_digest, version_of
from harness.task.sources import parse, source_of
from harness.trial import journal
from harness.trial.journal import Entry, absolute

ABSENT, UNSTEADY = "absent", "unsteady"  # the second was edited after it was read, and matches nothing
MANY = 100  # more reads below one folder are recorded as one, unless most of the folder wasn't read
FILE_CLOCK_NS = 20_000_000  # how far a file's times may lag behind the system's clock
SUBFOLDERS = "/"  # among a listing's endings


def found_now(read: Read, path: Path) -> str:
    """The hash that `read` would have if it were made at `path` now."""
    try:
        if read.kind == "code":
            return source_of(str(path)).digest
        if read.kind == "names":
            return text_digest(ascii([entry.name for entry in _listing(path, read.endings)]))
        if read.kind == "tree":
            files = [(file.relative_to(path), content_digest(file)) for file in _tree(path, read.endings)]
            return text_digest(ascii(files))
        if path.suffix in (".yaml", ".yml"):
            return yaml_digest(path)
        return parse(path.read_bytes()).digest if path.suffix == ".py" else content_digest(path)[:32]
    except (OSError, InputError):
        return ABSENT


def _holds_data(path: Path) -> bool:
    """A folder, but neither an environment nor the harness's output."""
    marks = ("pyvenv.cfg", "outbox", "trial.json")
    return path.is_dir() and path.name != "harness-out" and not any((path / mark).exists() for mark in marks)


def _listing(folder: Path, endings: Collection[str]) -> Iterator[Path]:
    for entry in sorted(folder.iterdir()):
        if not is_hidden(entry.name) and (entry.is_file() or _holds_data(entry)):
            ending = SUBFOLDERS if entry.is_dir() else entry.suffix
            if not endings or ending in endings:
                yield entry


def _tree(folder: Path, endings: Collection[str]) -> Iterator[Path]:
    files = filter(Path.is_file, files_in(folder, _holds_data))
    return (file for file in files if not endings or file.suffix in endings)


def _version_now(path: str) -> list[int] | None:
    try:
        return version_of(Path(path).stat())
    except OSError:
        return None


def _lineage(path: str) -> Iterator[str]:
    """A path, and each folder above it but the root."""
    while path:
        yield path
        path = path.rpartition("/")[0]


def _hashed_with(path: str) -> Iterator[str]:
    """A path, and each folder whose hash includes it. Those leave out what is hidden."""
    for part in _lineage(path):
        yield part
        if is_hidden(part.rpartition("/")[2]):
            return


def is_among(path: str, places: set[str]) -> bool:
    return not places.isdisjoint(_lineage(path))


def outputs(entries: Iterable[Entry]) -> set[str]:
    """The files and folders that these entries show to be written."""
    written: set[str] = set()
    launched = None
    for entry in entries:
        if entry.kind == "launched" and entry.version:
            launched = launched or entry.version[0] - FILE_CLOCK_NS
        by_a_program = entry.kind == "read" and launched and entry.version and entry.version[-1] > launched
        altered = entry.kind == "opened" and (not entry.version or entry.version != _version_now(entry.path))
        if entry.kind in ("wrote", "made") or altered or by_a_program:
            written.add(entry.path)
    return written


def summarise(entries: Sequence[Entry], covered: Iterable[Path | str]) -> list[Read]:
    """What was read and not written, apart from the files and folders that a key has `covered`."""
    written, hashed = outputs(entries), {absolute(str(path)) for path in covered}

    def counts(path: str) -> bool:
        return not is_among(path, written) and hashed.isdisjoint(_hashed_with(path))

    endings = _endings(entries)
    receiving = {path.rpartition("/")[0] for path in written}
    reads: dict[object, Read] = {}
    for entry in entries:
        if (read := _unhashed(entry, endings)) and counts(read.path):
            steady = entry.version == _version_now(entry.path) or read.path in receiving
            if read.kind != "code" and not entry.read and not steady:
                read = read._replace(digest=UNSTEADY)
            reads.setdefault((read.kind, read.path, *read.endings), read)
    gathered = _gather(list(reads.values()), written)
    return sorted(read._replace(digest=read.digest or found_now(read, Path(read.path))) for read in gathered)


def _unhashed(entry: Entry, endings: dict[str, set[str]]) -> Read | None:
    if entry.kind == "listed":
        return Read("names", entry.path, sorted(endings.get(entry.path, ())), "")
    if entry.kind in ("read", "opened", "imported"):
        return Read("code" if entry.kind == "imported" else "file", entry.path, [], "")
    return entry.read


def _endings(entries: Iterable[Entry]) -> dict[str, set[str]]:
    """The kinds of file that were read from each folder. A listing is taken to have looked for those."""
    endings = defaultdict(set)
    for entry in entries:
        folder = entry.path.rpartition("/")[0]
        if entry.kind == "listed":
            endings[folder].add(SUBFOLDERS)
        elif entry.kind in ("read", "opened", "carried") and entry.version:
            endings[folder].add(Path(entry.path).suffix)
            for above in islice(_lineage(folder), 1, None):
                endings[above].add(SUBFOLDERS)
    return endings


def _gather(reads: list[Read], written: Collection[str]) -> list[Read]:
    """Keep a record small where a whole data set was read."""
    if len(reads) <= MANY:
        return reads
    below = defaultdict(list)
    for read in reads:
        if read.kind != "code":
            for folder in islice(_hashed_with(read.path), read.kind == "file", None):
                below[folder].append(read)
    mixed = {folder for path in written for folder in _lineage(path)}
    left = {id(read): read for read in reads}
    for folder in sorted(below.keys() - mixed, key=len):  # the outermost that branches
        members = [read for read in below[folder] if id(read) in left]
        branches = {read.path.removeprefix(f"{folder}/").partition("/")[0] for read in members}
        if len(members) > MANY and len(branches) > 1 and (tree := _as_tree(folder, members)):
            for read in members:
                del left[id(read)]
            left[id(tree)] = tree
    return list(left.values())


def _as_tree(folder: str, members: Sequence[Read]) -> Read | None:
    endings = {Path(read.path).suffix for read in members if read.kind == "file"}
    endings.update(*(read.endings for read in members if read.kind == "tree"))
    if any(read.kind == "tree" and not read.endings for read in members):
        endings.clear()
    most = 10 * len(members)
    if sum(1 for _ in islice(files_in(Path(folder), _holds_data), most)) == most:
        return None
    unsteady = any(read.digest == UNSTEADY for read in members)
    return Read("tree", folder, sorted(endings), UNSTEADY if unsteady else "")


def carry(earlier: Iterable[Read], then: Sequence[str], now: Sequence[str]) -> None:
    """Count what a cached stage or an earlier attempt has read as read by this trial."""
    files = Files(now)
    for read in earlier:
        with journal.paused():
            moved = read._replace(path=files.current(read, then).path)
        journal.note("imported" if read.kind == "code" else "carried", moved.path, moved)


class Files:
    """The user's files as they are now, seen from `folders`: the task's, and the current one."""

    def __init__(self, folders: Sequence[str]) -> None:
        self.folders = list(folders)
        self._found: dict[object, str] = {}

    def changed(self, reads: Iterable[Read], then: Sequence[str]) -> list[str]:
        """The names of those that differ from when they were read, from the folders `then`."""
        stale = [read for read in reads if self._candidates(read, then).keys() != {read.digest}]
        return [self.name(self.current(read, then).path) for read in stale]

    def current(self, read: Read, then: Sequence[str]) -> Read:
        """The same read, made now."""
        found = self._candidates(read, then)
        digest = next((digest for digest in found if digest != read.digest), read.digest)
        return read._replace(path=found[digest], digest=digest)

    def name(self, path: str) -> str:
        return path.removeprefix(f"{self.folders[-1]}{os.sep}")

    def _candidates(self, read: Read, then: Sequence[str]) -> dict[str, str]:
        """A path by each hash that it may have now. It may have moved with either folder, or be fixed."""
        moved = [
            new + read.path.removeprefix(old)
            for old, new in zip(then, self.folders, strict=False)
            if f"{read.path}/".startswith(f"{old}/")
        ]
        paths = [*moved, read.path]
        if read.kind == "code":  # which is found from the task's folder alone
            paths = moved[:1] if read.path.startswith(f"{then[0]}/") else [read.path]
        found = {self._hash(read, path): path for path in reversed(paths)}
        return {digest: path for digest, path in found.items() if digest != ABSENT} or found

    def _hash(self, read: Read, path: str) -> str:
        if (key := (read.kind, path, *read.endings)) not in self._found:
            self._found[key] = found_now(read, Path(path))
        return self._found[key]
