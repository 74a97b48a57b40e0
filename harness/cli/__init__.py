"""The `harness` command: how it starts, and how signals and errors end it."""

import io
import signal
import sys


def main() -> None:
    # Nothing needs cleaning up yet, and an exception in the middle of an import would print a traceback.
    interruptible = signal.getsignal(signal.SIGINT) != signal.SIG_IGN
    if interruptible:
        signal.signal(signal.SIGINT, _exit_at_once)
    from harness.cli.app import app
    from harness.errors import Failure, InputError

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    received: list[int] = []

    def unwind(number: int, frame: object) -> None:
        """So that child processes and locks are cleaned up."""
        received.append(number)
        raise KeyboardInterrupt

    try:
        signal.signal(signal.SIGTERM, unwind)
        if interruptible:
            signal.signal(signal.SIGINT, unwind)
        app(prog_name="harness")
    except BaseException as error:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        if received:  # a library may have turned the interruption into an error of its own
            print("Interrupted.", file=sys.stderr)
            sys.exit(128 + received[0])
        if not isinstance(error, InputError | Failure | OSError):
            raise
        print(f"error: {error}", file=sys.stderr)
        sys.exit(3 if isinstance(error, Failure) else 2)


def _exit_at_once(number: int, frame: object) -> None:
    import os

    os.write(2, b"Interrupted.\n")
    os._exit(128 + number)
