"""The Model page: build or import a model, hide or select on nodes, and explain the graph over the observed nodes."""

from dataclasses import replace

import streamlit as st

import causalsim as cs
from causalsim import editing
from causalsim.graphs.macro import group_nodes_by_block
from causalsim.plots.panels import VIEWS, build_dag_panel, build_view_panel
from causalsim.plots.scene import Scene
from pages._ui import canvas, code_panel, controls, files, glossary, lesson_export, state, text, widgets
from pages._ui.model import captions, files_panel, graph_editor, selection, toolbar

VIEW_TERMS = {"PAG": ("PAG", "Circle mark"), "Projection": ("Latent projection",)}

scenario, model = state.get_scenario(), state.get_model()

with st.sidebar:
    tasks = ["Build", "Ask", "Edit", "Files"]
    task = widgets.select_one(
        st.segmented_control, "Task", "task", tasks, label_visibility="collapsed", width="stretch"
    )
    if task == "Build":
        controls.render_generator_controls()
        hidden_selector_slot = st.container()
        controls.render_generator_settings()
    elif task == "Ask":
        question = captions.render_question_controls()
    elif task == "Edit":
        graph_editor.render_inspector()
        graph_editor.render_text_editor()
    else:
        files_panel.render_file_uploader()

with st.container(key="notices_of_graph"):
    graph_editor.render_notices(task == "Edit")
lead_container = st.container()
view, click_mode, is_macro_view = toolbar.render_toolbar(task)


def handle_block_action(action: canvas.Action) -> None:
    if action["kind"] == "hide":
        groups, hidden = group_nodes_by_block(model.dag, model.blocks), set(state.get_model().hidden)
        partially_hidden = [
            name for names in groups.values() if not hidden >= set(names) for name in names if name in hidden
        ]
        state.update_scenario(
            hidden=partially_hidden + [name for block in action["nodes"] for name in groups.get(block, ())]
        )


def handle_node_action(action: canvas.Action) -> None:
    if action["kind"] == "hide":
        # A click on a node that is selected on restores it, as on a hidden one.
        clicked, selected = action["nodes"], state.get_model().selected
        state.update_scenario(
            hidden=[v for v in clicked if v not in selected], selected=[v for v in selected if v not in clicked]
        )
    elif action.get("node") and action["panel"] == 0:
        state.apply_edit(editing.toggle_selection, action["node"])
    elif action["kind"] == "click" and task != "Ask":
        selection.set_selection("selection", *canvas.compute_selection(action, captions.get_observed_selection()))


def build_positioned_diagram() -> cs.Diagram:
    positions = {name: (position.real, position.imag) for name, position in editing.layout(scenario).positions.items()}
    diagram = editing.to_diagram(scenario)
    return replace(diagram, positions=diagram.positions or positions)


def get_right_panel_graph() -> cs.Graph:
    if is_macro_view:
        return cs.Graph(scene.panels[1].edges, scene.panels[1].nodes)
    return VIEWS[view].derive_graph(model)


if is_macro_view:
    scene = cs.macro_scene(model)
    confounded_pair_count = sum(edge.kind == "<->" for edge in scene.panels[1].edges)
    caption = captions.Caption(
        f"Hiding confounds {text.format_count(confounded_pair_count, 'pair')} of blocks. "
        "Click a block on the left to hide all of it."
    )
    source = "cs.collapse(cs.latent_projection(model.dag, model.hidden), model.blocks)"
    canvas.render_scene(scene, key="macro_graphs", reserved_height=335, mode="hide", on_action=handle_block_action)
else:
    left_panel = build_dag_panel(model, hint=toolbar.CLICK_HINTS[click_mode] if task in ("Build", "Ask") else "")
    right_panel = build_view_panel(model, view)
    if task == "Edit":
        caption = graph_editor.build_caption()
    elif task != "Ask":
        caption = captions.build_caption(model, view, right_panel)
    else:
        caption = (
            captions.build_trek_caption(scenario, *question[:2])
            if captions.is_trek_question()
            else captions.build_independence_caption(scenario, *question, view)
        )
    panels = (
        left_panel.highlight_edges(caption.path, caption.legend, caption.tags),
        right_panel.highlight_edges(caption.derived_path, caption.legend, caption.tags),
    )
    scene = Scene(editing.layout(scenario), panels)
    source = VIEWS[view].format_code(model)
    graph_column, *side_columns = st.columns([2, 1]) if task == "Ask" and model.selected else [st.container()]
    with graph_column:
        if task == "Edit":
            canvas.render_scene(
                scene, key="model_graphs", reserved_height=335, mode="edit", on_action=graph_editor.handle_action
            )
        else:
            canvas.render_scene(
                scene,
                key="model_graphs",
                reserved_height=335,
                width_share=0.66 if side_columns else 1,
                mode="hide" if click_mode == "Hide" else "select",
                on_action=handle_node_action,
            )
    if side_columns:
        with side_columns[0]:
            captions.render_scatter(scenario, *question[:2])
with lead_container:
    text.render_lead(caption.sentence)
view_terms = ("Block", "Latent projection") if is_macro_view else ("Confounder", *VIEW_TERMS.get(view, ("MAG",)))
glossary.render_terms("DAG", *view_terms, *["Selection"] * bool(model.selected or click_mode != "Hide"))
with hidden_selector_slot if task == "Build" else st.container(horizontal=True):
    controls.render_hidden_selector(offer_selection=click_mode != "Hide")

if task == "Ask" and captions.is_trek_question():
    captions.render_trek_table(model, *question[:2])
elif task == "Ask":
    captions.render_independencies(model)
elif task == "Files":
    with st.sidebar:
        files.render_download_button("Save the scenario", scenario.to_json, "scenario.json")
        files.render_graph_export({"The DAG": build_positioned_diagram(), "The right panel": get_right_panel_graph()})
        files_panel.render_bundle_button(scenario)
        exported_view = "PAG" if view == "PAG" else "MAG"
        lesson_export.render_lesson_button(scenario, exported_view)
        lesson_export.render_html_button(scenario, exported_view)

code_panel.render_script(
    scenario,
    f"""
    graph = {source}
    print(graph)
    {caption.code}
    """,
)
