"""Runs the ready studies, prints their summaries, and draws their figures into `assets/`."""

from pathlib import Path

import causalsim as cs

ASSETS = Path(__file__).parents[1] / "assets"
OUTCOMES = {"methods": ["shd"], "shin": ["exact", "shd"], "sun": ["adjacency_recall", "shd"]}

if __name__ == "__main__":
    for name, outcomes in OUTCOMES.items():
        study = cs.STUDIES[name]
        results = cs.sweep(study)
        print(f"\n{name}: {results.failure.count()} failures.")
        if len(study.methods) > 1:
            print(cs.compare_methods(results))
        for outcome in outcomes:
            figure = cs.sweep_figure(results, outcome)
            figure.save(ASSETS / f"study-{name}-{outcome}.png", width=175)
            print(figure.points.pivot(index=["panel", "series"], columns="x", values="mean").round(2).to_string())
