"""The user's code, as opposed to installed packages: which modules it comprises, and how they are isolated."""

import os
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from hashlib import blake2b
from importlib import invalidate_caches
from itertools import islice
from pathlib import Path
from pkgutil import iter_modules
from types import ModuleType


@cache
def is_user_file(path: str) -> bool:
    """Whether `path` is outside the standard library, the installed packages and causalsim."""
    return not os.path.realpath(path).startswith(_get_library_directories())


@cache
def _get_library_directories() -> tuple[str, ...]:
    directories = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    directories += [os.path.join(sys.base_prefix, "DLLs"), str(Path(__file__).parents[1])]
    directories += [path for path in sys.path if os.path.basename(path) in ("site-packages", "dist-packages")]
    return tuple(os.path.join(os.path.realpath(directory), "") for directory in directories)


def hash_file(path: str | os.PathLike[str]) -> str:
    """Return a hash of the content of `path`, or an empty string if it cannot be read."""
    try:
        return blake2b(Path(path).read_bytes(), digest_size=8).hexdigest() if os.path.isfile(path) else ""
    except OSError:
        return ""


def find_user_modules(names: Iterable[str]) -> dict[str, ModuleType]:
    """Return the user's modules among the imported `names`, except packages with an extension, which loads once."""
    modules, compiled_packages = dict[str, ModuleType](), set[str]()
    for name in list(names):
        if not isinstance(module := sys.modules.get(name), ModuleType) or name.endswith("main__"):
            continue
        # `getattr` could run the module's own code.
        attributes = object.__getattribute__(module, "__dict__")
        file, spec = attributes.get("__file__"), attributes.get("__spec__")
        # A namespace package has only directories.
        path = file or next(iter(getattr(spec, "submodule_search_locations", None) or ()), None)
        if isinstance(path, str) and os.path.isabs(path) and is_user_file(path):
            modules[name] = module
            if file and not file.endswith(".py"):
                compiled_packages.add(name.partition(".")[0])
    return {name: module for name, module in modules.items() if name.partition(".")[0] not in compiled_packages}


def unload_user_modules(names: Iterable[str]) -> dict[str, ModuleType]:
    """Remove the user's modules among `names` from `sys.modules`, and return them."""
    return {name: sys.modules.pop(name) for name in find_user_modules(names)}


class ImportScope:
    """A private set of the user's modules, imported from `directory` first. Two scopes may each have a `mine.py`."""

    def __init__(self, directory: str) -> None:
        invalidate_caches()
        self._paths, self._modules = [directory], dict[str, ModuleType]()
        self._top_level_names = {module.name for module in iter_modules([directory])}
        self._top_level_names |= {path.name for path in Path(directory).glob("*/") if path.name.isidentifier()}
        # An imported library keeps its name, whatever the directory holds.
        self._top_level_names -= sys.modules.keys() - find_user_modules(self._top_level_names).keys()

    @contextmanager
    def activate(self) -> Iterator[None]:
        """Put the scope's modules and paths in place of any with the same names, and restore those afterwards."""
        conflicts = {name for name in self._top_level_names if name in sys.modules}
        shadowed = unload_user_modules(name for name in conflicts and sys.modules if name.split(".")[0] in conflicts)
        outer_paths, outer_count = sys.path[:], len(sys.modules)
        sys.path[:0] = self._paths
        sys.modules.update(self._modules)
        try:
            yield
        finally:
            # `sys.modules` is in insertion order, so the scope's modules are the last ones.
            added_count = max(len(sys.modules) - outer_count, 0)
            self._modules = unload_user_modules(islice(reversed(sys.modules), added_count))
            self._top_level_names.update(name.partition(".")[0] for name in self._modules)
            self._paths = list(dict.fromkeys([*(path for path in sys.path if path not in outer_paths), *self._paths]))
            sys.path[:] = outer_paths
            sys.modules.update(shadowed)
