"""The selection in the Model page's figure. It is tied to a hash of the graph, and invalid once the graph changes."""

from hashlib import blake2b

from pages._ui import query_state, state


def get_selection(key: str) -> tuple[str, ...]:
    selected = query_state.get_values(key) or ()
    # Handwritten and version 1 links have no graph hash.
    return selected if selected and query_state.get_value(f"{key}_in") in (None, _hash_graph()) else ()


def set_selection(key: str, *selected: str) -> None:
    query_state.update_parameters(**{key: selected or None, f"{key}_in": _hash_graph() if selected else None})


def _hash_graph() -> str:
    dag = state.get_model().dag
    return blake2b(repr((sorted(dag.nodes), sorted(dag.edges))).encode(), digest_size=3).hexdigest()
