"""Preset studies: the experiments of the two papers, and a comparison of every method."""

from causalsim.experiments.algorithms import BUILT_IN
from causalsim.experiments.study import Study
from causalsim.scenarios.scenario import Scenario

STUDIES = {
    # The summary does not give the number of variables. Ten keeps Anchored-SP quick.
    "shin": Study(
        Scenario(generator="indegree", variables=10, standardize=False, error_variance=0.25),
        {"n": [100, 300, 1000, 3000, 10_000], "max_parents": [1, 2, 3]},
        ["pc", "frugal_pc", "frugal_search", "anchored_sp", "aci", "oracle_pc"],
        repeats=100,
    ),
    # Each protocol has 14 observed variables. The twin has the blocks' PAG, and differs only in Ω's diagonal.
    "sun": Study(
        Scenario(hidden=2, error_variance=0),
        {
            "n": [300, 1000, 3000, 10_000],
            "protocol": {
                "implicit": {"generator": "implicit", "variables": 14, "density": 0.15, "bidirected_density": 0.05},
                "blocks": {},
                "blocks, dominant twin": {"twin": True},
                "blocks, Wishart": {"weights": "wishart", "standardize": False},
            },
        },
        ["fci"],
        repeats=100,
    ),
    # Ten observed variables, and a confounder that shows in every PAG.
    "methods": Study(
        Scenario(blocks=3, hidden=2, least_bidirected=1, error_variance=0.25),
        {"n": [300, 1000, 3000, 10_000]},
        list(BUILT_IN),
        repeats=40,
    ),
}
