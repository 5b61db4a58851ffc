"""The editor of background knowledge about a table's columns. The store holds its undo history, newest last."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st
from streamlit.typing import UploadedFile

import causalsim as cs
from causalsim import limits
from causalsim.errors import format_list
from pages._ui import query_state, state, text, widgets
from pages._ui.streamlit_compat import DeltaGenerator

MAX_LISTED_CONSTRAINTS, UNDO_STEPS = 30, 10
_CONSTRAINT_TEMPLATES = {"required": "{} → {} required", "forbidden": "{} → {} forbidden", "apart": "{} and {} apart"}


def render_editor(
    key: str, columns: Sequence[str], all_columns: Sequence[str], private: bool
) -> tuple[cs.Knowledge, DeltaGenerator]:
    """Render the editor. Return the knowledge restricted to `columns`, a subset of `all_columns`, and the expander."""
    knowledge = _get_knowledge(key)
    expander = widgets.render_expander("What you know", "knowing")
    if expander.open:
        with expander:
            _render_tiers(key, knowledge, columns)
            _render_reliability(key, knowledge, columns, private)
            widgets.render_uploader(
                "Add a Tetrad knowledge file",
                partial(_apply_change, key, _with_file, [*columns, *all_columns]),
                limits.KNOWLEDGE_FILE_BYTES,
                "Its edges are added to yours. If it has tiers, they replace yours.",
            )
            _render_constraint_list(key, knowledge)
    elif knowledge:
        st.caption(f"In use: {_format_summary(knowledge)}.")
    return knowledge.restrict_to(columns), expander


def _format_summary(knowledge: cs.Knowledge) -> str:
    counts = {
        "tier": len(knowledge.tiers),
        "pair": len({frozenset(pair) for kind in _CONSTRAINT_TEMPLATES for pair in getattr(knowledge, kind)}),
        "reliability value": len(knowledge.reliability),
    }
    return ", ".join(text.format_count(count, noun) for noun, count in counts.items() if count)


def collect_notes(key: str, columns: Sequence[str], fits: Collection[cs.Fit]) -> list[str]:
    """Return notes on knowledge that is expired, unused, or in conflict with the data according to `fits`."""
    sentences = [
        f"This address had knowledge about the columns, which is not used. {query_state.EXPIRED_MESSAGE}"
    ] * query_state.is_expired(key)
    if unused := sorted(set(_get_knowledge(key).names).difference(columns)):
        sentences.append(f"What you know of {format_list(unused, 6)} is set aside while not among the columns in use.")
    if conflicts := list(dict.fromkeys(conflict for fit in fits for conflict in fit.doubts)):
        overflow_note = f", and {len(conflicts) - 2:,} more" * (len(conflicts) > 2)
        sentences.append(
            f"The data speak against what you asserted: {'; '.join(map(str, conflicts[:2]))}{overflow_note}."
        )
        if any(conflict.claim == "apart" for fit in fits if fit.fitted_at for conflict in fit.doubts):
            sentences.append("The measurement error that was found may only make up for the missing edge.")
    return sentences


def describe_pair(knowledge: cs.Knowledge, pair: Sequence[str]) -> str:
    """Return a sentence that lists the constraints on `pair`, or "" if there are none."""
    sentences = [
        _CONSTRAINT_TEMPLATES[kind].format(*endpoints)
        for kind in _CONSTRAINT_TEMPLATES
        for endpoints in getattr(knowledge, kind)
        if {*endpoints} == {*pair}
    ]
    return f"You asserted: {format_list(sentences)}. " if sentences else ""


def render_pair_buttons(key: str, pair: Sequence[str], graphs: Iterable[cs.Graph]) -> None:
    """Render a button for each possible constraint on `pair`, ordered by the edge's direction in `graphs`."""
    knowledge, (a, b) = _get_knowledge(key), pair
    directed_pairs = {edge[:2] for graph in graphs for edge in graph.edges if edge.kind in ("-->", "o->")}
    if (b, a) in directed_pairs and (a, b) not in directed_pairs:
        a, b = b, a
    actions = {f"Require {a} → {b}": (a, b, "required")}
    actions[f"Reverse to {b} → {a}" if (a, b) in directed_pairs else f"Require {b} → {a}"] = b, a, "required"
    actions[f"Forbid {a} → {b}"] = a, b, "forbidden"
    if (a, b) not in directed_pairs:
        actions[f"Forbid {b} → {a}"] = b, a, "forbidden"
    actions["Declare apart"] = min(a, b), max(a, b), "apart"
    for label, (cause, effect, kind) in actions.items():
        if (cause, effect) not in getattr(knowledge, kind):
            st.button(
                text.escape_markdown(label),
                on_click=_apply_change,
                args=(key, cs.Knowledge.with_edge, cause, effect, kind),
            )
    if knowledge.with_edge(a, b, None) != knowledge:
        st.button("Take back", on_click=_apply_change, args=(key, cs.Knowledge.with_edge, a, b, None))


def _get_history(key: str) -> tuple[cs.Knowledge, ...]:
    return query_state.get_stored_value(key) or (cs.Knowledge(),)


def _get_knowledge(key: str) -> cs.Knowledge:
    return _get_history(key)[-1]


def _save_history(key: str, history: tuple[cs.Knowledge, ...]) -> None:
    if any(history):
        query_state.store_value(key, history)
    else:
        query_state.update_parameters(**{key: None})


def _apply_change(key: str, change: Callable[..., cs.Knowledge], *arguments: Any) -> None:
    with state.report_errors("What you know is unchanged."):
        if (updated := change(_get_knowledge(key), *arguments)) != _get_knowledge(key):
            _save_history(key, (*_get_history(key)[-UNDO_STEPS:], updated))


def _render_tiers(key: str, knowledge: cs.Knowledge, columns: Sequence[str]) -> None:
    options = list(dict.fromkeys([*columns, *knowledge.tier_index]))
    for index, tier in enumerate([*map(list, knowledge.tiers), []]):
        st.multiselect(
            f"Tier {index + 1}" if index else "Tier 1, the earliest",
            options,
            tier,
            placeholder="Later columns" if index else "Columns that come first",
            help=None if index else "Nothing causes anything in an earlier tier. A column may be in no tier.",
            **widgets.bind_widget(f"tier {index}", tier, partial(_apply_change, key, _with_tier, index)),
        )


def _with_tier(knowledge: cs.Knowledge, index: int, names: Sequence[str]) -> cs.Knowledge:
    """Return `knowledge` with tier `index` set to `names`, which are removed from all other tiers."""
    other_tiers = [set(tier).difference(names) for tier in knowledge.tiers]
    return replace(knowledge, tiers=[*map(sorted, other_tiers[:index]), names, *map(sorted, other_tiers[index + 1 :])])


def _render_reliability(key: str, knowledge: cs.Knowledge, columns: Sequence[str], private: bool) -> None:
    help_text = "The share of a column's variance that is not measurement error: 1 for one that is measured exactly."
    name = widgets.select_one(
        st.selectbox,
        "Known reliability of",
        "reliable",
        columns,
        None,
        private=private,
        help=help_text,
        placeholder="Column",
    )
    if name is not None:
        setter = partial(_apply_change, key, _with_reliability, name)
        binding = widgets.bind_widget(f"reliability {name}", knowledge.reliability.get(name), setter)
        st.number_input("Reliability", 0.01, 1.0, None, 0.05, placeholder="Unknown", **binding)


def _with_reliability(knowledge: cs.Knowledge, name: str, value: float | None) -> cs.Knowledge:
    changed = {**knowledge.reliability, name: value}
    return replace(
        knowledge,
        reliability={column: reliability for column, reliability in changed.items() if reliability is not None},
    )


def _with_file(knowledge: cs.Knowledge, names: Sequence[str], file: UploadedFile) -> cs.Knowledge:
    imported = cs.read_knowledge(file)
    imported.check_names(names)
    forbidden, required = [*knowledge.forbidden, *imported.forbidden], [*knowledge.required, *imported.required]
    return replace(knowledge, tiers=imported.tiers or knowledge.tiers, forbidden=forbidden, required=required)


def _render_constraint_list(key: str, knowledge: cs.Knowledge) -> None:
    def render_remove_button(label: str, *change: Any) -> None:
        st.button(text.escape_markdown(f"× {label}"), type="tertiary", on_click=_apply_change, args=(key, *change))

    for name, value in knowledge.reliability.items():
        render_remove_button(f"{name} has reliability {value:g}", _with_reliability, name, None)
    constraints = [(kind, pair) for kind in _CONSTRAINT_TEMPLATES for pair in getattr(knowledge, kind)]
    for kind, pair in constraints[:MAX_LISTED_CONSTRAINTS]:
        render_remove_button(_CONSTRAINT_TEMPLATES[kind].format(*pair), _without_constraint, kind, pair)
    overflow_note = f"And {len(constraints) - MAX_LISTED_CONSTRAINTS:,} more. " * (
        len(constraints) > MAX_LISTED_CONSTRAINTS
    )
    st.caption(f"{overflow_note}Click an edge, or two nodes, to assert something of a pair or to take it back.")
    with st.container(horizontal=True):
        if len(_get_history(key)) > 1:
            st.button("Undo", on_click=lambda: _save_history(key, _get_history(key)[:-1]))
        if knowledge:
            st.button("Clear all", on_click=_apply_change, args=(key, lambda _: cs.Knowledge()))


def _without_constraint(knowledge: cs.Knowledge, kind: str, pair: tuple[str, str]) -> cs.Knowledge:
    remaining: dict[str, Any] = {kind: [other for other in getattr(knowledge, kind) if other != pair]}
    return replace(knowledge, **remaining)
