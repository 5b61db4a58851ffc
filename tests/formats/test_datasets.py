import pytest

from causalsim.data.preparation import prepare
from causalsim.errors import CausalSimError
from causalsim.formats.tables.datasets import DATASETS, load_dataset


@pytest.mark.parametrize(
    ("name", "shape", "column", "first"),
    [
        ("breast_cancer", (569, 10), "radius", 17.99),
        ("sachs", (853, 11), "Raf", 26.4),
        ("sachs_all", (7466, 11), "Jnk", 40),
    ],
)
def test_data_are_ready_for_discovery(name, shape, column, first):
    title, data, _, _ = load_dataset(name)
    assert (title, data.shape, data[column][0]) == (DATASETS[name], shape, first)
    assert prepare(data).notes == []


def test_networks():
    _, data, _, network = load_dataset("sachs")
    assert list(network.nodes) == list(data)
    assert len(network.edges) == 17
    assert {"PKC --> PKA", "PIP3 --> PIP2", "Erk --> Akt"} < set(map(str, network.edges))
    assert load_dataset("breast_cancer").network is None


def test_unknown_name():
    with pytest.raises(CausalSimError, match="'sachs_all', not 'iris'"):
        load_dataset("iris")
