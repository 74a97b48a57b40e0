"""Every name of Ray's that isn't public. `patch` fails if Ray ever renames one, so privacy is never lost."""

from contextlib import ExitStack
from typing import Any
from unittest.mock import patch


def skip_api_server(stack: ExitStack) -> None:
    """Even with the dashboard off it runs, to ask cloud metadata addresses where it is.

    The autoscaler and the log monitor have no work on a private Ray either.
    """
    for process in ("start_api_server", "start_monitor", "start_log_monitor"):
        stack.enter_context(patch(f"ray._private.node.Node.{process}"))


def skip_slow_shutdown(stack: ExitStack) -> None:
    """The watchdog is quicker."""
    stack.enter_context(patch("ray._private.node.Node.kill_all_processes"))


def container_cpus() -> int:
    """Ray's count, which follows a container's quota."""
    from ray._private.utils import get_num_cpus

    return int(get_num_cpus())


def dead_processes() -> list[str]:
    """Of a private Ray."""
    from ray._private.worker import global_worker

    node: Any = global_worker.node
    return [name for name, _ in node.dead_processes()]


def announced_nodes() -> list[dict[str, float]]:
    """The resources of each kind of node that an autoscaler has said it may add."""
    from ray._private.state import state

    config = getattr(state, "get_cluster_config", lambda: None)()
    return [dict(group.resources) for group in config.node_group_configs if group.max_count] if config else []
