"""Telling the user how to install an optional part of the library."""

import importlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import metadata
from typing import Any

from quetelet.core.errors import QueteletError


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failed import inside the block into the command that installs ``extra``."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise QueteletError(
            f"This needs the '{extra}' extra ({error.name} is not installed). "
            f"Run: {_install_command(extra)}"
        ) from None


def optional(module: str, extra: str = "claims") -> Any:
    """Import a module that only one of the package's extras installs."""
    with needs_extra(extra):
        return importlib.import_module(module)


def _install_command(extra: str) -> str:
    # The name alone would fetch whatever a package index holds under it, so name our own source.
    origin = json.loads(metadata.distribution("quetelet").read_text("direct_url.json") or "{}")
    if "url" not in origin:
        return f'pip install ".[{extra}]" in a copy of the repository'
    editable = "-e " if origin.get("dir_info", {}).get("editable") else ""
    source = f"git+{origin['url']}" if "vcs_info" in origin else origin["url"]
    return f'pip install {editable}"quetelet[{extra}] @ {source}"'
