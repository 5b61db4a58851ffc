import pytest

import causalsim as cs
from causalsim import editing
from causalsim.scenarios.score_explanation import explain_scores

NOISY = cs.Scenario(seed=4065)
COLLIDER = editing.from_diagram(cs.Graph.parse("A --> C <-- B; C --> D"))
CONFOUNDED = editing.from_diagram(cs.Graph.parse("A --> B <-> C <-- D"))


def explain_fits(trial, fits):
    return explain_scores(trial.scenario, fits, {method: trial.score(fit) for method, fit in fits.items()})


@pytest.mark.parametrize(
    ("scenario", "methods", "expected"),
    [
        (NOISY, ["pc"], "PC gets 17 edges wrong (SHD 17): it ignores the measurement error."),
        (
            NOISY,
            ["pc", "frugal_pc", "frugal_fci"],
            "Frugal-PC and Frugal-FCI are closest to the truth (SHD 4, against 17",
        ),
        (NOISY, ["pc", "oracle_pc"], "it is spared the measurement error that PC ignores"),
        (COLLIDER, ["pc", "frugal_pc"], "PC and Frugal-PC each find the true graph (SHD 0)."),
        (CONFOUNDED, ["pc", "fci"], "it allows for the hidden nodes that PC ignores"),
    ],
)
def test_the_sentence_gives_the_verdict_and_its_reason(scenario, methods, expected):
    trial = cs.Trial(scenario)
    assert expected in explain_fits(trial, {method: trial.run(method) for method in methods})


def test_overcorrection_is_the_reason_when_plain_pc_is_closer():
    trial = cs.Trial(NOISY.replace(error_variance=0))
    frugal = trial.run("frugal_pc")
    sentence = explain_fits(trial, {"frugal_pc": frugal.at(frugal.grid.values[-1]), "pc": trial.run("pc")})
    assert sentence.startswith("PC is closer") and "ignores" not in sentence
    assert sentence.endswith("Frugal-PC removes more measurement error than there is.")
