"""Allowed values of scenario fields, and teaching defaults. It has no heavy imports, so `--help` stays fast."""

from typing import Literal

Generator = Literal["blocks", "indegree", "implicit"]
Hiding = Literal["first", "random", "roots", "inner"]
Weights = Literal["uniform", "wishart"]
Noise = Literal["gaussian", "uniform", "laplace", "t", "exponential", "gumbel"]
Mechanism = Literal["linear", "tanh", "sine", "relu", "abs"]

GENERATOR_LABELS = frozendict(blocks="Blocks", implicit="Implicit protocol", indegree="Bounded in-degree")
WORKSHEET_PROBLEMS, WORKSHEET_TITLE = 8, "Causal graphs"
COURSE_TITLE = "Hidden confounders and measurement error"
