"""The definitions that pages show beside their pictures, so that a term has one wording everywhere."""

from causalsim.graphs.graph import Graph
from causalsim.teaching.captions import GRAPH_TERMS
from pages._ui import text

DEFINITIONS = GRAPH_TERMS | frozendict(
    {
        "Block": "a group of nodes, drawn as a box.",
        "Latent projection": "an arrow for a directed path through hidden nodes, and a ↔ for a hidden common cause.",
        "ADMG": "the true DAG over the observed variables, with a ↔ for each hidden common cause.",
        "Confounded pair": "two variables joined by ↔ in the graph that is scored against.",
        "CPDAG": "the edges that all DAGs with the same conditional independencies share. A plain line could point "
        "either way.",
        "PC": "the standard method, which drops an edge when a test finds its two ends independent.",
        "FCI": "PC's counterpart for data with hidden confounders.",
        "SHD": "the structural Hamming distance, the number of edges that are missing, extra or misoriented.",
        "α": "the significance level of the independence tests. A lower one gives fewer edges.",
        "Exact recovery": "finding the whole graph, with an SHD of 0.",
        "Adjacency": "an edge between two nodes, whatever its direction.",
        "Precision": "the share of those found that are true.",
        "Recall": "the share of the true ones that are found.",
        "F1": "the harmonic mean of precision and recall.",
        "Mark accuracy": "the share of the true graph's edge ends (tails, arrowheads, circles) that a method gets "
        "right.",
        "Spectral radius": "a matrix's largest eigenvalue in absolute value.",
        "R̃": "the matrix of partial correlations of the observed variables, with −1 on its diagonal.",
        "Bias": "the slope of the outcome on the treatment, after adjusting, minus the true effect.",
        "Robustness value": "the share of the remaining variance of both treatment and outcome that a hidden "
        "confounder must explain to bring the slope to 0.",
        "η²": "the variance of the measurement error in each variable.",
        "Noise share": "the part of a variable's measured variance that is measurement error.",
        "Reliability": "a variable's true variance over its measured variance. If it is known, the error's variance "
        "can be subtracted before adjusting, at the cost of a wider interval.",
        "Resample": "as many rows, drawn from the table with replacement. Its graph shows what the search might have "
        "found in another sample.",
        "RMSEA": "the misfit per degree of freedom. Unlike the p-value it does not grow stricter with more rows, and "
        "below 0.05 counts as close.",
        "Ordinal": "categories in an order, such as the points of a rating scale.",
        "Nominal": "categories with no order, such as regions. They can be adjusted for; discovery leaves them out.",
        "Naive": "the slope of the outcome on the treatment, adjusting for nothing.",
        "Minimal set": "variables to adjust for that block every biasing path, with none to spare.",
        "Optimal set": "the valid adjustment set that gives the narrowest confidence interval.",
        "Propensity score": "a row's chance of treatment, given the variables adjusted for.",
        "Overlap": "both arms have rows at the same scores, so that like can be compared with like.",
        "Dominant twin": "the same model with each noise variance reset to exceed the sum of its noise covariances, "
        "as diagonally dominant generators do.",
    }
)


def render_terms(*terms: str) -> None:
    """Render the definitions of `terms` as one compact paragraph."""
    text.render_definitions({term: DEFINITIONS[term] for term in terms})


def list_graph_terms(*graphs: Graph) -> list[str]:
    """Return the terms that a reader needs for the marks in `graphs`."""
    types = {graph.type for graph in graphs}
    return ["CPDAG"] * ("cpdag" in types) + ["PAG", "Circle mark"] * ("pag" in types)
