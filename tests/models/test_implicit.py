import numpy as np
import pytest

import causalsim as cs
from tests import reference


def test_the_implicit_protocol_is_ancestral_and_dominant():
    bidirected = 0
    for seed in range(40):
        model = cs.implicit_model(10, density=0.3, bidirected_density=0.5, seed=seed)
        (weights, omega), admg = model.implicit(), cs.latent_projection(model.dag, model.hidden)
        assert omega.to_numpy() == pytest.approx(cs.dominant_twin(omega).to_numpy())
        assert np.abs(weights.to_numpy()).max() <= 0.5
        for a, b, _ in (edge for edge in admg.edges if edge.kind == "<->"):
            assert a not in admg.ancestors(b) + admg.descendants(b)
            bidirected += 1
    assert bidirected > 300
    assert model.sample(100_000).cov().to_numpy() == pytest.approx(model.covariance().to_numpy(), abs=0.1)


def test_round_trips_keep_the_covariance():
    chain = cs.Model.from_dag(cs.Graph.parse("A --> H --> G --> B; G --> C; H --> D")).hide(["H", "G"])
    randoms = [
        reference.generate_model(s, nodes=10, density=0.4, hidden=s % 6, standardize=s % 2 == 0) for s in range(100)
    ]
    for model in [chain, *randoms]:
        restored = cs.explicit_model(*model.implicit())
        assert restored.observed == model.observed
        assert np.abs(restored.covariance() - model.covariance()).to_numpy().max() < 1e-10
        assert all(len(restored.dag.children(name)) > 1 for name in restored.hidden)


def test_any_positive_definite_omega():
    for seed in range(30):
        rng = np.random.default_rng(seed)
        factor, weights = rng.normal(size=(6, 6)) * np.logspace(-3, 3, 6)[:, None], np.tril(rng.normal(size=(6, 6)), -1)
        omega = factor @ factor.T
        assert cs.explicit_model(weights, omega).implicit()[1].to_numpy() == pytest.approx(omega, rel=1e-9)


def test_the_twin_and_the_canonical_dag_keep_the_mag():
    for seed in range(40):
        model = reference.generate_model(seed, nodes=10, hidden=3)
        mag, twin = cs.to_mag(model.dag, model.hidden), cs.twin_model(model)
        assert cs.to_mag(twin.dag, twin.hidden) == mag == cs.to_mag(*cs.canonical_dag(mag))
        assert twin.implicit()[1].to_numpy() == pytest.approx(cs.dominant_twin(model.implicit()[1]).to_numpy())


@pytest.mark.parametrize(
    ("weights", "omega", "message"),
    [
        ([[0, 1], [1, 0]], np.eye(2), "cycle"),
        (np.zeros((2, 2)), np.ones((2, 2)), "positive definite"),
        ([[0]], np.eye(2), "shape"),
    ],
)
def test_bad_matrices(weights, omega, message):
    with pytest.raises(cs.CausalSimError, match=message):
        cs.explicit_model(weights, omega)
