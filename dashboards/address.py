"""Where the MLflow UI of some results is, for a report's links."""

from contextlib import suppress
from pathlib import Path

from harness.tracking.store import describe, sqlite_file

PORT = 5000


def _note(out: Path) -> Path:
    return out / "reports" / ".ui-port"


def remember_port(out: Path, port: int) -> None:
    with suppress(OSError):  # without it, links go to the usual port
        _note(out).parent.mkdir(exist_ok=True)
        _note(out).write_text(str(port))


def ui_address(out: Path, uri: str | None) -> str:
    """A server's own, or where `harness ui` last listened. It never has the token."""
    if not sqlite_file(out, uri):
        return f"{describe(out, uri)}/"
    port = PORT
    with suppress(OSError, ValueError):
        port = int(_note(out).read_text())
    return f"http://127.0.0.1:{port}/"
