"""Running a configuration on the code as it is, or as it was at some commit."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.errors import InputError
from harness.nightly.suite import Benchmark, Suite
from harness.task.moving import moved
from harness.tracking.provenance import git, repository_of


@dataclass(frozen=True)
class Checkout:
    """The working tree or, with a `copy`, a commit of its `repository`."""

    repository: Path | None = None
    copy: Path | None = None
    commit: str = ""

    def _moved(self, path: Path) -> Path | None:
        if (
            self.repository
            and self.copy
            and path.is_relative_to(self.repository)
            and "site-packages" not in path.parts
        ):
            return self.copy / path.relative_to(self.repository)
        return None

    def _moved_plugin(self, value: Any, benchmark: Benchmark) -> Any:
        """A plug-in's file is code, like the task's. Any other value stays."""
        references = [key.partition(" ")[2] for key in benchmark.plan.loaded.program.snapshot.plugins]
        return str(self._moved(Path(value)) or value) if value in references else value

    def _link_untracked(self) -> None:
        """A command runs in the copy, where it needs the data that git doesn't hold."""
        if self.repository and self.copy:
            for name in (git(self.repository, "ls-files", "--others", "--directory", "-z") or "").split("\0"):
                if not (name.endswith(".py") or os.path.lexists(link := self.copy / name)):
                    link.parent.mkdir(parents=True, exist_ok=True)
                    link.symlink_to(self.repository / name)

    def sample(self, benchmark: Benchmark, **request: Any) -> dict[str, Any]:
        """What `harness.nightly.sample` answers. Parameters and input files are today's in every version."""
        sweep, task = benchmark.plan.sweep, benchmark.plan.loaded.reference
        if benchmark.plan.loaded.program.command:
            self._link_untracked()
        # Editable installs and PYTHONPATH entries inside the repository are replaced by their copies.
        folders = [
            folder
            for entry in sys.path
            if entry and (folder := self._moved(Path(entry).resolve())) and folder.is_dir()
        ]
        path = os.pathsep.join(filter(None, [*map(str, folders), os.environ.get("PYTHONPATH")]))
        runs = request["repeats"] + 1 if "repeats" in request else len(sweep.seeds)
        with tempfile.NamedTemporaryFile("r") as answer:
            request |= {
                "task": moved(task, lambda path: self._moved(path) or path),
                "given": {
                    name: self._moved_plugin(value, benchmark) for name, value in benchmark.given.items()
                },
                "seeds": sweep.seeds,
                "objectives": benchmark.plan.objectives,
                "threads": sweep.resources.threads,
                "gpu": bool(sweep.resources.gpu),
                "answer": answer.name,
            }
            try:
                done = subprocess.run(
                    [sys.executable, "-P", "-m", "harness.nightly.sample"],
                    input=json.dumps(request).encode(),
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.PIPE,
                    env=os.environ | {"PYTHONPATH": path},
                    timeout=sweep.timeout and sweep.timeout * runs + 60,
                )
            except subprocess.TimeoutExpired:
                return {"error": f"it ran past its timeout of {sweep.timeout:g} s"}
            if done.returncode or not (answered := answer.read()):
                return {
                    "error": f"exit code {done.returncode}\n{done.stderr.decode(errors='replace')[-2000:]}"
                }
            return dict(json.loads(answered))


def repository(suite: Suite) -> Path:
    folders = [plan.loaded.folder for plan in suite.plans if "site-packages" not in plan.loaded.folder.parts]
    for folder in folders:
        if (root := repository_of(folder)) and folder.resolve().is_relative_to(root):
            return root
    raise InputError(
        "comparing commits needs a task whose source is in a git repository, as a file or an editable install"
    )


def commit_of(root: Path, reference: str) -> str:
    if not (commit := git(root, "rev-parse", "--verify", "--end-of-options", f"{reference}^{{commit}}")):
        raise InputError(f"{root} has no commit {reference!r}")
    return commit


@contextmanager
def checkout_of(root: Path, reference: str) -> Iterator[Checkout]:
    """In a clone of its own, so that the user's checkout and its .git stay as they are."""
    commit = commit_of(root, reference)
    with tempfile.TemporaryDirectory(prefix="harness-version-") as folder:
        cloned = git(root, "clone", "--quiet", "--shared", "--no-checkout", str(root), folder)
        if cloned is None or git(Path(folder), "checkout", "--quiet", "--detach", commit) is None:
            raise InputError(f"git can't check out {reference!r} from {root}")
        yield Checkout(root, Path(folder).resolve(), commit)
