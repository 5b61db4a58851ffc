"""A user's function that a study names as `module:function`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from importlib import import_module
from pathlib import Path
from typing import Any

from causalsim.errors import CausalSimError
from causalsim.experiments.user_code import ImportScope, hash_file, is_user_file


@dataclass(frozen=True)
class ImportedMethod:
    """A callable that imports `reference` on first use, from `directory` or the installed modules.

    The user's modules stay private to it, so equal names in two directories do not clash. If `directory` is None,
    the code is untrusted and is never imported.
    """

    reference: str
    directory: str | None

    def __post_init__(self) -> None:
        module, _, name = self.reference.partition(":")
        if not all(part.isidentifier() for part in (*module.split("."), name)):
            raise CausalSimError(f"A reference to a function must be module:function, not {self.reference!r:.60}.")

    def __call__(self, *arguments: object, **settings: Any) -> Any:
        function = self.function
        with self._scope.activate():
            return function(*arguments, **settings)

    def __reduce__(self) -> tuple[Any, ...]:
        return ImportedMethod, (self.reference, self.directory)

    @cached_property
    def _scope(self) -> ImportScope:
        if self.directory is None:
            raise CausalSimError(
                f"The study names the code {self.reference:.60}. If you trust it, use causalsim sweep, or open it "
                "with Study.load(path, run_code=True)."
            )
        return ImportScope(self.directory)

    @cached_property
    def function(self) -> Callable[..., Any]:
        (module, name), scope = self.reference.split(":"), self._scope
        try:
            with scope.activate():
                function: Callable[..., Any] = getattr(import_module(module), name)
        except Exception as error:  # Importing runs the user's code.
            raise CausalSimError(f"Cannot import {self.reference:.60}: {type(error).__name__}: {error}") from error
        if not callable(function):
            raise CausalSimError(f"{self.reference:.60} is not a function.")
        return function

    @property
    def fingerprint(self) -> str:
        """A hash of the module's file, or of its whole package if that is installed.

        Workers report the other files of the user's code, as they load them.
        """
        _, module = self.function, self.reference.partition(":")[0]
        with self._scope.activate():
            source, package = getattr(import_module(module), "__file__", None), import_module(module.partition(".")[0])
        if source is None:
            return ""
        directories = () if is_user_file(source) else getattr(package, "__path__", ())
        paths = [source, *sorted(path for directory in directories for path in Path(directory).rglob("*.py"))]
        return blake2b("".join(map(hash_file, paths)).encode(), digest_size=8).hexdigest()
