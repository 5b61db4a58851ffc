"""The record beside a results file: its study, and the software and user's code that computed its rows."""

import json
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path

from causalsim.errors import CausalSimError
from causalsim.experiments.imported_method import ImportedMethod
from causalsim.experiments.study import Study
from causalsim.experiments.user_code import hash_file
from causalsim.experiments.worker import merge_code_hashes

RESTART_HINT = "Choose another --output, or pass --restart to replace it."


class StudyRecord:
    """The file `RESULTS.study.json`. Paths of code are relative to the study's directory, so that it can be moved."""

    def __init__(self, study: Study, results_path: Path) -> None:
        self.study, self.results_path, self.path = study, results_path, Path(f"{results_path}.study.json")
        functions = [function for function in study.user_functions if isinstance(function, ImportedMethod)]
        self._fields, self._code_hashes = json.loads(study.to_json()), dict[str, str]()
        self._versions = {name: version(name) for name in ("causalsim", "numpy")}
        self._versions |= {function.reference: function.fingerprint for function in functions}
        self._directory = Path(next((function.directory for function in functions), None) or ".").absolute()

    def to_json(self) -> str:
        return json.dumps(self._fields | {"software": self._versions | {"files": self._code_hashes}}, indent=1)

    def add_code_hashes(self, hashes: Mapping[str, str]) -> bool:
        """Add the `code_hashes` of a batch, and return whether any file is new."""
        known_count = len(self._code_hashes)
        merge_code_hashes(self._code_hashes, {self._to_relative(Path(path)): hashes[path] for path in hashes})
        return len(self._code_hashes) > known_count

    def verify(self) -> None:
        """Read the stored record, and raise unless it has this study, this software and the current code."""
        if Study.load(self.path).to_json() != self.study.to_json():
            raise CausalSimError(
                f"{self.results_path} holds the results of a different study, says {self.path}. {RESTART_HINT}"
            )
        software = json.loads(self.path.read_bytes()).get("software")
        code_hashes = software.pop("files", {}) if isinstance(software, dict) else {}
        if software != self._versions or not isinstance(code_hashes, dict):
            raise CausalSimError(
                f"{self.results_path} was begun with other software, {software}, whose draws may differ. {RESTART_HINT}"
            )
        for name, digest in code_hashes.items():
            if hash_file(self._directory / name) != digest:
                raise CausalSimError(f"{name} has changed since {self.results_path} was begun. {RESTART_HINT}")
        self._code_hashes = code_hashes

    def _to_relative(self, path: Path) -> str:
        return (path.relative_to(self._directory) if path.is_relative_to(self._directory) else path).as_posix()
