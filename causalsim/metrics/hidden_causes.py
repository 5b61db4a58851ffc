"""Matching the hidden causes of a fitted model to those of the true model."""

from typing import NamedTuple

from causalsim.errors import CausalSimError, check_type, format_list
from causalsim.models.model import Model


class HiddenCauseMatch(NamedTuple):
    """A `true` and an `estimated` hidden node, with their observed effects. An unmatched node is paired with None."""

    true: str | None
    estimated: str | None
    true_effects: tuple[str, ...] = ()
    estimated_effects: tuple[str, ...] = ()


def match_hidden_causes(truth: Model, estimate: Model) -> tuple[HiddenCauseMatch, ...]:
    """Match each estimated hidden cause to the true hidden node with the most similar observed effects.

    A node's observed effects are the observed nodes that it reaches by a directed path through hidden nodes only. A
    match must share at least two, so that both nodes confound the same pair. The highest Jaccard index wins, and then
    the most shared children. Several estimated causes may match one true node, each accounting for some of its effects.

    Parameters
    ----------
    truth, estimate
        Models with the same observed nodes, such as `trial.model` and `fit.model`.

    Returns
    -------
    tuple of HiddenCauseMatch
        Rows of `true`, `estimated`, `true_effects` and `estimated_effects`, in the order of `truth.hidden`. A true node
        that was not found has `estimated=None`. Estimated causes without a match come last, with `true=None`.

    Raises
    ------
    CausalSimError
        If the models' observed nodes differ.

    Examples
    --------
    >>> import causalsim as cs
    >>> truth = cs.Model.from_dag(cs.Graph.parse("A <-- U --> B; C <-- V --> D")).hide(["U", "V"])
    >>> estimate = cs.Model.from_dag(cs.Graph.parse("A <-- H --> B; C --> D")).hide("H")
    >>> [(match.true, match.estimated) for match in cs.match_hidden_causes(truth, estimate)]
    [('U', 'H'), ('V', None)]
    """
    check_type("truth", truth, Model)
    check_type("estimate", estimate, Model)
    if unshared_nodes := set(truth.observed) ^ set(estimate.observed):
        raise CausalSimError(
            "truth and estimate must have the same observed nodes, "
            f"but only one has {format_list(sorted(unshared_nodes))}."
        )
    true_effects, estimated_effects = _find_observed_effects(truth), _find_observed_effects(estimate)

    def find_best_match(effects: set[str]) -> str | None:
        similarities = {
            name: (len(shared) / len(effects.union(others)), len(shared.intersection(truth.dag.children(name))))
            for name, others in true_effects.items()
            if len(shared := effects.intersection(others)) >= 2
        }
        return max(similarities, key=similarities.__getitem__, default=None)

    best_matches = {name: find_best_match(set(effects)) for name, effects in estimated_effects.items()}
    matches = []
    for true_name, effects in [*true_effects.items(), (None, ())]:
        names = [name for name, best_match in best_matches.items() if best_match == true_name]
        matches += [HiddenCauseMatch(true_name, name, effects, estimated_effects[name]) for name in names]
        if true_name is not None and not names:
            matches.append(HiddenCauseMatch(true_name, None, effects))
    return tuple(matches)


def _find_observed_effects(model: Model) -> dict[str, tuple[str, ...]]:
    hidden, observed, effects = set(model.hidden), set(model.observed), dict[str, set[str]]()
    for name in reversed(model.dag.topological_order()):
        if name in hidden:
            children = model.dag.children(name)
            effects[name] = observed.intersection(children).union(*(effects.get(child, ()) for child in children))
    return {name: tuple(sorted(effects[name])) for name in model.hidden}
