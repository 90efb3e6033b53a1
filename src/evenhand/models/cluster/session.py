"""Joining a Ray cluster, or starting one that stays on this machine."""

import logging
import os
import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from ipaddress import ip_address
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlsplit

from evenhand.core.errors import Stopped, UsageError
from evenhand.core.extras import require_extra

LOCAL, _AUTO = "local", "auto"
_OBJECT_STORE = 256 * 2**20
"""Ray would take 30% of the memory. Only requests, replies and tallies pass through it."""
_QUIET: dict[str, Any] = {"log_to_driver": False, "logging_level": logging.CRITICAL}


def check(address: str | None, workers: int | None) -> None:
    """Refuse settings that cannot work, without importing Ray."""
    if address is None:
        if workers is not None:
            raise UsageError("--workers counts Ray's workers. Add --ray local or --ray ADDRESS.")
        return
    if address not in (LOCAL, _AUTO):
        _host_and_port(address)
    require_extra("ray", "--ray")


@contextmanager
def joined(address: str, *, gpus: bool) -> Iterator[None]:
    """Be a driver of the cluster. A program that is one already keeps its own connection."""
    from unittest.mock import patch

    import ray

    if ray.is_initialized():
        yield
        return
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():  # Ray replaces the handler
            handler = signal.getsignal(signal.SIGTERM) or signal.SIG_DFL
            stack.callback(signal.signal, signal.SIGTERM, handler)
        options: dict[str, Any] = {}
        if address == LOCAL or (address != _AUTO and _reach(address)):
            stack.enter_context(on_loopback())
        if address == LOCAL:
            folder = TemporaryDirectory(prefix="ray", dir=_short_temp(), ignore_cleanup_errors=True)
            options = {
                "_node_ip_address": "127.0.0.1",
                "_temp_dir": stack.enter_context(folder),
                "include_dashboard": False,
                "object_store_memory": _OBJECT_STORE,
                "num_gpus": _count_gpus() if gpus else 0,
                "resources": no_accelerators(),
            }
        stack.callback(ray.shutdown, wait_for_processes=True)
        try:
            # Ray would print a worker's death to standard output, in the middle of --json.
            with patch("ray._private.worker.listen_error_messages", lambda *_: None):
                ray.init(address, **options, **_QUIET)
        except (OSError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
            raise Stopped(
                f"Cannot use --ray {address}: {' '.join(str(error).split())[:400]} Run this on a "
                "node of the cluster, with the same versions of Python and Ray."
            ) from error
        yield


@contextmanager
def on_loopback() -> Iterator[None]:
    """Keep the Ray nodes and drivers that start within it from looking beyond this machine."""
    from unittest.mock import patch

    from ray._private import node, ray_constants

    environment = {
        "RAY_USAGE_STATS_ENABLED": "0",
        # Despite its name, this is Ray's one switch for loopback on any system. Without it Ray
        # swaps 127.0.0.1 for the address of its route to a public name server, and listens there.
        ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR: "0",
    }
    before = {name: os.environ.get(name) for name in environment}
    os.environ.update(environment)
    try:
        with (
            patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
            # With the dashboard and usage reports off, this process still starts, and asks the
            # metadata addresses of three clouds where it is. No setting stops that.
            patch.object(node.Node, "start_api_server", lambda *_, **__: None),
        ):
            yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


def no_accelerators() -> dict[str, int]:
    """Counts that spare Ray its search for each kind, which for a TPU asks a metadata server."""
    from ray._private.accelerators import get_all_accelerator_resource_names

    return dict.fromkeys(get_all_accelerator_resource_names() - {"GPU"}, 0)


def _host_and_port(address: str) -> tuple[str, int]:
    try:
        parts = urlsplit(f"//{address}")
        if parts.hostname and parts.port and not parts.path and not parts.username:
            return parts.hostname, parts.port
    except ValueError:
        pass
    raise UsageError(
        f"--ray cannot be '{address}'. Give local, auto, or the HOST:PORT that `ray start --head` "
        "printed, and run this on a node of that cluster."
    )


def _reach(address: str) -> bool:
    """Whether the address is this machine's loopback. Ray would retry a dead one for minutes."""
    try:
        with socket.create_connection(_host_and_port(address), timeout=10) as connection:
            return ip_address(connection.getpeername()[0]).is_loopback
    except (OSError, UnicodeError) as error:
        raise Stopped(
            f"No Ray cluster answers at {address} ({error}). Check the address with `ray status`, "
            "or use --ray local."
        ) from error


def _short_temp() -> str | None:
    """Ray's sockets live in its folder, and a socket's path may have only about 100 bytes."""
    return "/tmp" if os.access("/tmp", os.W_OK) else None


def _count_gpus() -> int:
    from evenhand.models.local.device import pick_device

    if not pick_device(None).startswith("cuda"):
        return 0
    import torch

    return torch.cuda.device_count()
