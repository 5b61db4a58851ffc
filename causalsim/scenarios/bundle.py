"""A scenario's data and true graphs as files that other tools load directly."""

from collections.abc import Iterator
from contextlib import ExitStack, suppress
from io import BytesIO
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from causalsim.errors import CausalSimError, check_type, format_list
from causalsim.formats.file_io import TEMPORARY_SUFFIX, write_files
from causalsim.formats.graphs.files import format_graph
from causalsim.formats.spreadsheets import to_csv
from causalsim.graphs.graph import Graph
from causalsim.models.diagram import Diagram
from causalsim.scenarios.scenario import Scenario
from causalsim.scenarios.trials import Trial

README = """\
data/contaminated.csv  The observed variables with measurement error; data/clean.csv has the same rows without it.
                       A header and no row names, as Benchpress, R and Tetrad expect.
weights.csv            W over all nodes. Rows are effects and columns are causes.
graphs/NAME.*          dag and cpdag are over all nodes, mag and pag over the observed ones, macro over the blocks.
  .benchpress.csv      Benchpress and gCastle: a 1 in row a, column b is a --> b.
  .pcalg.csv           pcalg's amat.cpdag (dag, cpdag, macro) or amat.pag (mag, pag). In R:
                       m <- as.matrix(read.csv(file, check.names = FALSE, row.names = 1))
  .tetrad.txt          Tetrad's graph text; hidden nodes are latent.
scenario.json          The settings, the model and the software versions. `causalsim simulate scenario.json` remakes
                       this bundle, and the dashboard opens it.
"""
_SELECTION_NOTE = """
The rows are selected on {}: the data hold the top {:.0%}. Only mag and pag describe these rows.
The other graphs and the weights are those of the whole population, and only dag.tetrad.txt marks the selection.
"""
_BINARY_NOTE = """
Binary nodes: {}. Each is 1 where its weighted parents plus noise exceed its threshold, and otherwise 0.
scenario.json has the thresholds. The graph files and weights.csv cannot mark a node as binary.
"""
_RECORDING_NOTE = """
data/contaminated.csv is recorded with {}; data/clean.csv is not.
A rounded variable is ordinal, with the levels 1, 2, and so on. A missing value is an empty cell.
"""
_DIRECTED_FORMATS = {"benchpress.csv": "benchpress", "pcalg.csv": "pcalg-cpdag", "tetrad.txt": "tetrad"}
_ANCESTRAL_FORMATS = {"pcalg.csv": "pcalg-pag", "tetrad.txt": "tetrad"}


def iter_bundle_files(scenario: Scenario) -> Iterator[tuple[str, str]]:
    """Yield each file's relative path in the bundle, and its text."""
    check_type("The scenario", scenario, Scenario)
    trial = Trial(scenario)
    model, omissions = trial.model, ""
    yield "data/contaminated.csv", to_csv(trial.data)
    yield "data/clean.csv", to_csv(trial.clean)
    yield "weights.csv", to_csv(model.weights, index=True)
    yield "scenario.json", scenario.to_json()
    graphs: dict[str, Graph | Diagram] = {"dag": Diagram(model.dag, hidden=model.hidden, selected=model.selected)}
    graphs |= {"cpdag": trial.cpdag, "mag": trial.mag, "pag": trial.pag}
    for name in [*graphs, *["macro"] * bool(model.blocks)]:
        for suffix, file_format in (_ANCESTRAL_FORMATS if name in ("mag", "pag") else _DIRECTED_FORMATS).items():
            try:
                graph = graphs.get(name) or model.macro_dag
                yield f"graphs/{name}.{suffix}", format_graph(graph, file_format)
            except CausalSimError as error:
                omissions += f"\nLeft out: graphs/{name}.{suffix}. {error}"
    selection = _SELECTION_NOTE.format(format_list(model.selected), model.kept_share) if model.selected else ""
    binary = _BINARY_NOTE.format(format_list(model.binary)) if model.binary else ""
    recording = _RECORDING_NOTE.format(phrase) if (phrase := scenario.describe_recording()) else ""
    yield "README.txt", README + selection + binary + recording + omissions


def write_bundle(scenario: Scenario, folder: str | Path, *, force: bool = False) -> None:
    """Write a scenario's data, weights and true graphs to a directory, in formats that other tools read.

    If anything fails, the directory is left unchanged. The bundle's `README.txt` describes its files.

    Parameters
    ----------
    scenario
        The scenario to sample.
    folder
        The output directory, which must be new or empty.
    force
        Accept a non-empty directory, and replace the bundle's files in it.

    Raises
    ------
    CausalSimError
        If `folder` is not empty and `force` is false, or if it cannot be written.

    Examples
    --------
    >>> import causalsim as cs
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as directory:
    ...     cs.write_bundle(cs.Scenario(n=10), directory)
    ...     sorted(path.name for path in Path(directory, "data").iterdir())
    ['clean.csv', 'contaminated.csv']
    """
    root = Path(folder).expanduser()
    holds_files = (not path.is_dir() and path.suffix != TEMPORARY_SUFFIX for path in root.rglob("*"))
    if root.is_file() or (not force and any(holds_files)):
        hint = "Choose another" if root.is_file() else "Choose another, or force it to be overwritten"
        raise CausalSimError(f"{root} exists and is not an empty directory. {hint}.")
    with ExitStack() as rollback:
        write_files(_iter_replacements(scenario, root, rollback), overwrite=force)
        rollback.pop_all()


def _iter_replacements(scenario: Scenario, root: Path, rollback: ExitStack) -> Iterator[tuple[Path, str | None]]:
    """Yield each new file and its text, creating directories as needed, then each stale file with None."""
    stale = {
        f"graphs/{name}.{suffix}" for name in ("dag", "cpdag", "mag", "pag", "macro") for suffix in _DIRECTED_FORMATS
    }
    for name, text in iter_bundle_files(scenario):
        stale.discard(name)
        for parent in reversed((root / name).parents):
            if not parent.is_dir():
                try:
                    parent.mkdir(exist_ok=True)
                except OSError as error:
                    raise CausalSimError(f"Cannot create the directory {parent}: {error.strerror}.") from error
                rollback.callback(_remove_if_empty, parent)
        yield root / name, text
    yield from ((root / name, None) for name in stale)


def _remove_if_empty(directory: Path) -> None:
    with suppress(OSError):
        directory.rmdir()


def zip_bundle(scenario: Scenario) -> bytes:
    """Build a ZIP archive of the files that `write_bundle` writes.

    Parameters
    ----------
    scenario
        The scenario to sample.

    Returns
    -------
    bytes
        The content of the archive.

    Examples
    --------
    >>> import causalsim as cs
    >>> from io import BytesIO
    >>> from zipfile import ZipFile
    >>> ZipFile(BytesIO(cs.zip_bundle(cs.Scenario(n=10)))).namelist()[:3]
    ['data/contaminated.csv', 'data/clean.csv', 'weights.csv']
    """
    with ZipFile(buffer := BytesIO(), "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for name, text in iter_bundle_files(scenario):
            archive.writestr(name, text)
    return buffer.getvalue()
