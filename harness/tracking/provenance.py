"""Who ran a sweep, where, and on which code."""

import getpass
import platform
import shutil
import socket
import subprocess
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

PACKAGES = ("recon-harness", "ray", "optuna", "mlflow", "torch", "numpy", "scipy", "scikit-image")


def git(folder: Path, *arguments: str) -> str | None:
    """Its output, or None where there is no git or no repository."""
    if not shutil.which("git"):
        return None
    command = ["git", "--no-optional-locks", "-C", str(folder), *arguments]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    return done.stdout.strip() if done.returncode == 0 else None


def repository_of(task_folder: Path) -> Path | None:
    """The checkout that holds the task or, for one that is installed, the current folder."""
    installed = "site-packages" in task_folder.parts
    for folder in [Path.cwd()] if installed else [task_folder, Path.cwd()]:
        if root := git(folder, "rev-parse", "--show-toplevel"):
            return Path(root)
    return None


def provenance(task_folder: Path) -> dict[str, str]:
    versions = [f"python=={platform.python_version()}", *(f"{name}=={version(name)}" for name in PACKAGES)]
    tags = {
        "harness.host": socket.gethostname(),
        "harness.versions": " ".join(versions),
        "mlflow.source.git.commit": "none",
        "mlflow.source.git.dirty": "unknown",
    }
    with suppress(KeyError, OSError):  # a container's user may have no name
        tags["mlflow.user"] = getpass.getuser()
    if (root := repository_of(task_folder)) and (commit := git(root, "rev-parse", "HEAD")):
        tags["mlflow.source.git.commit"] = commit
        tags["mlflow.source.git.dirty"] = "true" if git(root, "status", "--porcelain") else "false"
    return tags
