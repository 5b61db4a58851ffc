"""Real data sets that come with the package."""

from importlib.resources import files
from typing import NamedTuple

import pandas as pd

from causalsim.errors import check_choice
from causalsim.graphs.graph import Graph

DATASETS = {
    "breast_cancer": "Breast cancer cell nuclei (Wisconsin)",
    "sachs": "Protein signalling, observational (Sachs)",
    "sachs_all": "Protein signalling, all conditions (Sachs)",
}

_WISCONSIN = (
    "Wolberg, Mangasarian, Street and Street (1995), Breast Cancer Wisconsin (Diagnostic), "
    "UCI Machine Learning Repository."
)
_SACHS = "Sachs, Perez, Pe'er, Lauffenburger and Nolan (2005), Science 308, 523–529."
_OBSERVATIONAL_ROWS = 853
_CONSENSUS = {
    "Raf": "Mek",
    "Mek": "Erk",
    "Erk": "Akt",
    "Plcg": "PIP2 PIP3",
    "PIP3": "PIP2",
    "PKC": "PKA Raf Mek Jnk P38",
    "PKA": "Raf Mek Jnk P38 Erk Akt",
}


class Dataset(NamedTuple):
    """A packaged data set.

    Attributes
    ----------
    title
        The display name.
    data
        The observations.
    credit
        The citation.
    network
        The consensus graph, or None if there is none.
    """

    title: str
    data: pd.DataFrame
    credit: str
    network: Graph | None


def load_dataset(name: str) -> Dataset:
    """Load a real data set that is packaged with causalsim.

    Parameters
    ----------
    name
        A key of `DATASETS`: "breast_cancer", "sachs" or "sachs_all".

    Returns
    -------
    Dataset
        A named tuple of `title`, a new copy of the `data`, the citation `credit`, and the consensus `network` or None.

    Examples
    --------
    >>> import causalsim as cs
    >>> sachs = cs.load_dataset("sachs")
    >>> sachs.data.shape, len(sachs.network.edges)
    ((853, 11), 17)
    """
    check_choice("name", name, DATASETS)
    if name == "breast_cancer":
        return Dataset(DATASETS[name], _read_packaged_csv("breast_cancer.csv"), _WISCONSIN, None)
    data = _read_packaged_csv("sachs.csv", _OBSERVATIONAL_ROWS if name == "sachs" else None)
    edges = [(cause, effect) for cause, effects in _CONSENSUS.items() for effect in effects.split()]
    return Dataset(DATASETS[name], data, _SACHS, Graph(edges, data.columns))


def _read_packaged_csv(name: str, row_count: int | None = None) -> pd.DataFrame:
    with (files("causalsim.formats") / "data" / name).open("rb") as file:
        return pd.read_csv(file, nrows=row_count, dtype=float)
