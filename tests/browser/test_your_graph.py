from playwright.sync_api import expect

import causalsim as cs


def test_clicks_edit_the_graph_and_the_edit_persists_across_a_reload(visit):
    _, data, _, network = cs.load_dataset("sachs")
    visitor = visit("your_data?source=sachs&ask=check")
    expect(visitor.lead).to_have_text(cs.check_graph(network, data).summary)
    assert visitor.get_edges(0) == sorted(map(str, network.edges))
    visitor.click("Jnk").click("P38").click_button("Add Jnk ↔ P38")
    edited = cs.Graph([*network.edges, ("Jnk", "P38", "<->")])
    expect(visitor.reload().lead).to_have_text(cs.check_graph(edited, data).summary)
    assert visitor.get_edges(0) == sorted(map(str, edited.edges))
