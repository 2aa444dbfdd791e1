"""Plugins: Python modules that declare passes, rules or ops when they are imported."""

from __future__ import annotations

import os
import sys
from functools import cache
from importlib import import_module

from loopwright.ir.diagnostics import Error

GROUP = "loopwright.plugins"
_FILE_PREFIX = "loopwright_plugin_"
_packages: set[str] = set()  # the top-level names of the plugins that were given as modules


class PluginError(Error):
    """A plugin could not be loaded."""


def load_plugin(name: str | os.PathLike[str]) -> None:
    """Import a plugin, given as the path of a `.py` file or the name of a module."""
    _load(os.fspath(name))


@cache
def _load(name: str) -> None:
    try:
        if name.endswith(".py"):
            _import_file(name)
        else:
            _packages.add(name.partition(".")[0])
            import_module(name)
    except Exception as error:
        cause = fault_in_plugin(error) or f"{type(error).__name__}: {error}"
        raise PluginError(f"cannot load the plugin '{name}': {cause}") from error


def fault_in_plugin(error: Exception) -> str | None:
    """The exception with the last line of a plugin that it passed through; None if it passed through none."""
    from traceback import walk_tb

    for frame, line in reversed(list(walk_tb(error.__traceback__))):
        package = frame.f_globals.get("__name__", "").partition(".")[0]
        if package.startswith(_FILE_PREFIX) or package in _packages - {"loopwright"}:
            return f"{frame.f_code.co_filename}:{line}: {type(error).__name__}: {error}"
    return None


def _import_file(path: str) -> None:
    from importlib.util import module_from_spec, spec_from_file_location

    spec = spec_from_file_location(_FILE_PREFIX + os.path.basename(path).removesuffix(".py"), path)
    assert spec is not None and spec.loader is not None
    sys.modules[spec.name] = module_from_spec(spec)
    spec.loader.exec_module(sys.modules[spec.name])


@cache
def load_installed_plugins() -> None:
    """Import the module of every entry point in the group `loopwright.plugins`."""
    if any(map(_declares_plugins, sys.path)):
        from importlib.metadata import entry_points

        for module in sorted(entry.module for entry in entry_points(group=GROUP)):
            load_plugin(module)


def _declares_plugins(folder: str) -> bool:
    """A quick look first, as importing `importlib.metadata` takes as long as the rest of start-up."""
    folder = folder or os.curdir
    if not os.path.isdir(folder) or not os.access(folder, os.R_OK):
        return False
    for name in os.listdir(folder):
        if name.endswith((".dist-info", ".egg-info")) and os.access(
            path := f"{folder}/{name}/entry_points.txt", os.R_OK
        ):
            with open(path, "rb") as file:
                if GROUP.encode() in file.read():
                    return True
    return False
