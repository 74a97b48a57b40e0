"""A script's own code, and telling a script from a file with a task without running it."""

import ast
import sys
from contextlib import suppress
from pathlib import Path

from harness.task import snapshot
from harness.task.command import Command
from harness.task.sources import forget_sources, source_of, sources_of

MAIN = "harness_script"


def code_of(command: Command) -> dict[str, bytes]:
    """By path: the script, and the modules beside it that starting it imports. Others count as read files."""
    script, module = command.script, command.module
    root = script.parent if script and not module else command.folder
    if module and command.names_a_file:
        paths = _imported_by([module, f"{module}.__main__"], root, {})
    elif script and script.suffix == ".py":
        paths = _imported_by([MAIN], root, {MAIN: str(script)})
    else:
        return {str(script): script.read_bytes()} if script else {}
    beside = (path for path in sorted(paths) if path.endswith(".py") and Path(path).is_relative_to(root))
    return {path: snapshot.text_of(path) for path in beside if not snapshot.is_library(path)}


def _imported_by(modules: list[str], root: Path, names: dict[str, str]) -> set[str]:
    """With `root` first on the path, as it will be for the script."""
    snapshot.activate(snapshot.Snapshot(names=names))
    forget_sources()
    sys.path.insert(0, str(root))
    try:
        return {path for module in modules for path in sources_of(module).loaded}
    finally:
        sys.path.remove(str(root))


def is_script(file: Path, module: str) -> bool:
    """Whether importing it would set something running, and could define no task."""
    with suppress(ImportError, SyntaxError, ValueError):
        imports = (name for path in sources_of(module).reachable for name in source_of(path).at_once)
        if any(name.partition(".")[0] == "harness" for name in imports):
            return False
        body = ast.parse(snapshot.text_of(str(file))).body
        return any(map(_acts, body)) and not any(map(_may_be_a_task, body))
    return False


def _acts(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Expr):
        return isinstance(statement.value, ast.Call) and not ast.unparse(statement).startswith("sys.path")
    return isinstance(statement, ast.For | ast.While | ast.With | ast.If)


def _may_be_a_task(statement: ast.stmt) -> bool:
    if not isinstance(statement, ast.FunctionDef) or not statement.decorator_list:
        return False
    return len(arguments := statement.args.args) == 2 and arguments[0].annotation is not None


def how_to_sweep(file: Path) -> str:
    program = {".py": "python", ".R": "Rscript", ".jl": "julia"}.get(file.suffix, "bash")
    return (
        f"{file} has no @task function. To sweep it as it is, save lines like these as sweep.yaml beside it, "
        "and use `harness run sweep.yaml`:\n\n"
        f"  command: {program} {file.name} --lr {{lr}} --seed {{seed}}\n"
        "  metrics: {val_loss: min}    # which it prints as val_loss=0.31, or logs to MLflow\n"
        "  grid: {lr: [1e-3, 1e-2]}"
    )
