"""`harness cache`"""

import time
from collections import Counter
from typing import Annotated

import typer

from harness.cli.options import DEFAULT_OUT, Out
from harness.errors import InputError


def cache(
    max_size: Annotated[
        str | None,
        typer.Option(metavar="SIZE", help="Remove the least recently used entries past, say, 2GB."),
    ] = None,
    older_than: Annotated[
        float | None, typer.Option(metavar="DAYS", min=0, help="Remove entries unused for this long.")
    ] = None,
    clear: Annotated[bool, typer.Option("--clear", help="Remove every entry.")] = False,
    out: Out = DEFAULT_OUT,
) -> None:
    """Show the stage cache's size, or prune it. Results are never touched."""
    from pydantic import ByteSize, TypeAdapter, ValidationError

    from harness.results.tables import aligned
    from harness.trial.cache import StageCache

    stages = StageCache(out / "cache")
    try:
        room = 0 if clear else TypeAdapter(ByteSize).validate_python(max_size or 2**62)
    except ValidationError:
        raise InputError(f"--max-size takes a size such as 500MB or 2GB, got {max_size!r}") from None
    oldest = 0 if older_than is None else time.time() - older_than * 86400
    counts: Counter[str] = Counter()
    sizes: Counter[str] = Counter()
    removed = 0
    for path, status in stages.entries().items():
        room -= status.st_size
        if room < 0 or status.st_mtime < oldest:
            stages.remove(path)
            removed += 1
        else:
            counts[path.stem.rpartition("-")[0]] += 1
            sizes[path.stem.rpartition("-")[0]] += status.st_size
    if clear:
        stages.remove_abandoned()
    rows = [(name, counts[name], size) for name, size in sizes.most_common()]
    rows.append(("total", counts.total(), sizes.total()))
    cells = [[name, str(count), ByteSize(size).human_readable(decimal=True)] for name, count, size in rows]
    print(aligned([["stage", "entries", "size"], *cells]))
    if removed:
        print(f"removed {removed} entries")
