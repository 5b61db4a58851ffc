"""The commands that generate files from a model: `simulate`, `worksheet` and `export-course`."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, get_args

import click
lazy from tqdm import tqdm

import causalsim as cs
from causalsim.cli.common import INPUT_FILE, OUTPUT_FILE
from causalsim.scenarios import choices
lazy from causalsim.graphs.roles import ROLES
lazy from causalsim.teaching.course import load_course, write_course


def _format_choices(literal_type: Any) -> str:
    return f"One of {', '.join(get_args(literal_type))}."


SCENARIO_FLAGS = {
    "generator": _format_choices(choices.Generator),
    "blocks": "Number of blocks.",
    "block-size": "Nodes in each block: one number, or one for each block.",
    "macro-density": "Chance that two blocks are joined.",
    "micro-density": "Chance that two nodes of a block are joined.",
    "links": "Edges along each macro edge.",
    "confounders": "Least number of confounders.",
    "hidden": "Names to hide, such as A1,B2, or how many confounders.",
    "hiding": f"Which confounders a number hides. {_format_choices(choices.Hiding)}",
    "least-bidirected": "Least number of <-> edges in the true PAG.",
    "selected": "Childless nodes to select on, such as D4, or how many.",
    "kept-share": "Share of the rows that selection keeps.",
    "weights": _format_choices(choices.Weights),
    "noise": _format_choices(choices.Noise),
    "mechanism": _format_choices(choices.Mechanism),
    "binary": "Nodes that take the values 0 and 1, such as A1,B2.",
    "n": "Number of rows.",
    "error-variance": "Variance of the measurement error.",
    "levels": "Round each measurement to a scale with this many levels, from 2 to 10.",
    "missing-share": "Chance that a value is missing.",
    "seed": "Seed of the model and the sample.",
}


def _add_scenario_flags(command: Callable[..., None]) -> Callable[..., None]:
    for name, help_text in reversed(SCENARIO_FLAGS.items()):
        command = click.option(f"--{name}", metavar="VALUE", help=help_text)(command)
    return command


@click.command()
@click.argument("scenario_file", type=INPUT_FILE, required=False)
@click.option("-o", "--output", type=click.Path(path_type=Path), default="bundle", show_default=True, help="Directory.")
@_add_scenario_flags
@click.option(
    "--set", "assignments", metavar="FIELD=VALUE", multiple=True, help="Any other field, as standardize=false."
)
@click.option("--force", is_flag=True, help="Overwrite the files of an existing bundle.")
def simulate(
    scenario_file: Path | None, output: Path, assignments: tuple[str, ...], force: bool, **flags: str | None
) -> None:
    """Write data, weights and true graphs, for Benchpress, pcalg and Tetrad.

    Flags change the SCENARIO_FILE, or without one the default scenario, in which nothing is hidden.
    """
    texts = {name: text for name, text in flags.items() if text is not None}
    texts |= {name.replace("-", "_"): text for name, _, text in (pair.partition("=") for pair in assignments)}
    scenario = cs.Scenario.load(scenario_file) if scenario_file else cs.Scenario()
    scenario = scenario.replace(**{name: _parse_flag_value(name, text) for name, text in texts.items()})
    if unused := scenario.inactive_fields & texts.keys():
        raise cs.CausalSimError(f"Setting {', '.join(sorted(unused))} has no effect on this kind of model.")
    cs.write_bundle(scenario, output, force=force)
    click.echo(f"Wrote {scenario.n:,} rows of {len(scenario.model().observed)} variables to {output}.", err=True)


def _parse_flag_value(name: str, text: str) -> object:
    """Parse `text` as JSON, else as a comma-separated list, else as a string."""
    for candidate in (text, f"[{text}]"):
        try:
            return json.loads(candidate)
        except ValueError:
            continue
    return text.split(",") if name in (*ROLES, "binary") else text


@click.command()
@click.option(
    "-o", "--output", type=OUTPUT_FILE, help="The sheet; the key goes beside it.  [default: worksheet-SEED.html]"
)
@click.option("--seed", default=0, show_default=True, help="Each seed gives other problems.")
@click.option("--problems", default=choices.WORKSHEET_PROBLEMS, show_default=True, help="How many.")
@click.option("--kind", "kinds", multiple=True, help="Only separation, adjustment, identification or mag. Repeatable.")
@click.option("--title", default=choices.WORKSHEET_TITLE, show_default=True, help="The heading.")
@click.option("--address", metavar="URL", help="A dashboard for the key's answers to link to.  [default: no links]")
@click.option("--force", is_flag=True, help="Overwrite the sheet and the key.")
def worksheet(output: Path | None, kinds: tuple[str, ...], force: bool, **options: Any) -> None:
    """Write a printable sheet of random problems, and a separate answer key."""
    result = cs.worksheet(kinds=kinds, **options) if kinds else cs.worksheet(**options)
    sheet, key = result.save(output or f"worksheet-{result.seed}.html", force=force)
    click.echo(f"Wrote {sheet}, and its answers to {key}. Open them in a browser to print.", err=True)


@click.command("export-course")
@click.option(
    "-o",
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    default="course",
    show_default=True,
    help="Directory.",
)
@click.option(
    "--lessons",
    type=click.Path(exists=True, file_okay=False),
    envvar="CAUSALSIM_LESSONS",
    help="A directory of additional lesson files.",
)
@click.option("--title", default=choices.COURSE_TITLE, show_default=True, help="The heading of the index.")
@click.option("--force", is_flag=True, help="Overwrite the files of an existing course.")
@click.pass_context
def export_course(context: click.Context, output: Path, lessons: str | None, title: str, force: bool) -> None:
    """Write the lessons as HTML files that need no server: an index, and one file for each lesson."""
    course = load_course(context.find_root().params.get("lessons") or lessons)
    with tqdm(total=len(course), unit="lesson", disable=None, leave=False) as progress_bar:
        index = write_course(course, output, title, force=force, on_lesson_done=progress_bar.update)
    click.echo(f"Wrote {len(course)} lessons. Open {index} in a browser, or upload the directory.", err=True)
