"""The commands that read a user's table: `discover` and `check`."""

import codecs
import os
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
lazy from tqdm import tqdm

import causalsim as cs
from causalsim import limits
from causalsim.cli.common import INPUT_FILE, OUTPUT_FILE
from causalsim.discovery.edge_stability import STABILITY_REPEATS, GraphStability
from causalsim.discovery.methods import DATA_METHODS, METHODS, OPTIONS, check_settings, select_default_method
from causalsim.errors import format_list
lazy from causalsim.cli import report
lazy from causalsim.data import matching, preparation
lazy from causalsim.data.declarations import parse_declaration
lazy from causalsim.data.encoding import list_analyzed_columns
lazy from causalsim.data.inputs import Table, as_effect_query
lazy from causalsim.data.missing_values import parse_missing_codes
lazy from causalsim.data.validation import ColumnError, find_column_positions
lazy from causalsim.formats.file_io import is_stream, write_text


def _add_method_flags(command: Callable[..., None]) -> Callable[..., None]:
    for name, option in reversed(list(OPTIONS.items())):
        methods = format_list(m for m in DATA_METHODS if METHODS[m].takes(name))
        default = option.default or option.format_value(option.default)
        help_text = f"{option.help} For {methods}.  [default: {default}]"
        value_type = click.Choice(option.choices) if option.choices else option.type
        command = click.option(f"--{name.replace('_', '-')}", name, type=value_type, help=help_text)(command)
    return command


def _add_table_flags(command: Callable[..., None]) -> Callable[..., None]:
    help_text = "True over measured variance. Repeat for each."
    flags = [
        click.option("--reliability", type=(str, float), multiple=True, metavar="COLUMN R", help=help_text),
        click.option(
            "--type",
            "types",
            nargs=2,
            multiple=True,
            metavar="COLUMN TYPE",
            help="continuous, binary, ordinal, nominal, or the levels in order, as in 'none; some; all'.",
        ),
        click.option("--log", "logs", multiple=True, help="Take logs of this column. Repeat for each."),
        click.option("--normal-scores", multiple=True, help="Use this column's normal scores. Repeat for each."),
        click.option(
            "--gap-code",
            "gap_codes",
            nargs=2,
            multiple=True,
            metavar="COLUMN VALUE",
            help="A value that means missing, or none.",
        ),
        click.option(
            "--n", type=click.IntRange(1), help="The number of rows behind a covariance or correlation matrix."
        ),
        click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark, if the file is ambiguous."),
        click.option(
            "--header/--no-header", default=None, help="Whether the first row holds names, if that is ambiguous."
        ),
        click.option("--sheet", help="The sheet of an Excel file."),
    ]
    for flag in reversed(flags):
        command = flag(command)
    return command


@click.command()
@click.argument("file", type=INPUT_FILE)
@click.option(
    "-m",
    "--method",
    type=click.Choice(DATA_METHODS),
    help=f"[default: frugal_search; past {limits.LIKELIHOOD_VARIABLES} columns, or with a test's option, frugal_pc]",
)
@_add_method_flags
@click.option("--seed", type=int, help="Seed of a method that uses chance.")
@click.option(
    "--stability", is_flag=True, help=f"Search {STABILITY_REPEATS} resamples, and list each edge's stability."
)
@click.option("--effect", nargs=2, metavar="TREATMENT OUTCOME", help="Estimate it, with the uncertainty of the search.")
@click.option("--knowledge", type=INPUT_FILE, help="A Tetrad knowledge file: tiers, and forbidden and required edges.")
@click.option("--apart", nargs=2, multiple=True, metavar="A B", help="Two columns with no edge. Repeat for each pair.")
@click.option("-c", "--column", "columns", multiple=True, help="Use only these columns. Repeat for each.")
@_add_table_flags
@click.option(
    "--format",
    default="text",
    show_default=True,
    help="text, dagitty, tetrad, edges, dot, pcalg-cpdag, pcalg-pag, causal-learn, benchpress, gcastle, "
    "weights-from-rows or weights-from-columns.",
)
@click.option("-o", "--output", type=OUTPUT_FILE, help="Write the graph here, and not to standard output.")
@click.option("--force", is_flag=True, help="Overwrite the output.")
def discover(file: Path, method: str | None, format: str, output: Path | None, force: bool, **options: Any) -> None:
    """Learn a graph from a table (text, Excel, Parquet, Stata, SPSS or SAS) or a covariance matrix.

    Rows and columns that the methods cannot use are left out, and listed on standard error.
    """
    is_file = output is not None and not is_stream(output)
    if output and is_file and output.exists() and not force:
        raise cs.CausalSimError(f"{output} exists. Choose another --output, or pass --force.")
    # Validate the options and the output before the search, which may be long.
    explicit_options = {name: options[name] for name in (*OPTIONS, "seed") if options[name] is not None}
    knowledge = cs.read_knowledge(options["knowledge"]) if options["knowledge"] else cs.Knowledge()
    knowledge = replace(knowledge, apart=options["apart"], reliability=dict(options["reliability"]))
    settings = check_settings(explicit_options | {"knowledge": knowledge}, method or ())
    returns_pag = method is not None and METHODS[method].returns_pag
    cs.format_graph(cs.Graph.parse("A o-> B <-o C" if returns_pag else "cpdag: A --> B <-- C"), format)
    if output and is_file and not os.access(output.resolve().parent, os.W_OK):
        raise cs.CausalSimError(f"Cannot write in the directory {output.parent}.")
    table = _read_data(file, options)
    data, notes = cs.prepare(table, columns=options["columns"] or None, **_get_preparation_options(options))
    row_count, variable_count = data.shape[0], len(analyzed_columns := list_analyzed_columns(data))
    if options["effect"]:
        pair = as_effect_query(*options["effect"])[:2]
        if excluded := [name for name in pair if name in table.columns and name not in analyzed_columns]:
            message = f"--effect needs {format_list(excluded)}, which discovery leaves out. See --column and --type."
            raise cs.CausalSimError("\n".join([message, *notes]))
        find_column_positions(analyzed_columns, pair)
    needs_resamples = options["stability"] or options["effect"]
    method = method or select_default_method(variable_count, explicit_options)
    method_spec = METHODS[method]
    unused = [
        f"--{name.replace('_', '-')} has no effect on {method_spec.label}."
        for name in explicit_options
        if not method_spec.takes(name) and not (name == "seed" and needs_resamples)
    ]
    for note in [*notes, *map(str, cs.suitability(data)), *unused]:
        click.echo(note, err=True)
    fit = _run_with_progress(cs.discover, data, method, **settings)
    _output_graph(fit.graph, format, output, force)
    summary = (
        f"{method_spec.label} found {len(fit.graph.edges)} edges from {row_count:,} rows, with {fit.error_summary}."
    )
    asserted = (
        [f"The knowledge laid down or directed {format_list(fit.asserted, 30)}."] if knowledge and fit.asserted else []
    )
    for note in [summary, *asserted, *fit.remarks]:
        click.echo(note, err=True)
    if needs_resamples:
        settings |= dict(fit.settings)
        bootstrap = _run_with_progress(cs.bootstrap, data, method, repeats=STABILITY_REPEATS, **settings)
        if options["stability"]:
            click.echo(_format_stability(bootstrap.assess_stability(fit.graph)), err=True)
        if options["effect"]:
            effect = bootstrap.estimate_effect(*options["effect"])
            click.echo("\n".join([effect.summary, *effect.notes]), err=True)


def _run_with_progress[T](function: Callable[..., T], *arguments: Any, **keywords: Any) -> T:
    with tqdm(total=1, delay=1, leave=False, disable=None, bar_format="{l_bar}{bar}| {elapsed}") as bar:
        return function(*arguments, progress=lambda share: bar.update(share - bar.n), **keywords)


def _format_stability(stability: GraphStability) -> str:
    """Return the summary sentence and a table of the edges, most stable first."""
    table = stability.to_frame()
    if table.empty:
        return str(stability)
    width = max(map(len, table.edge))
    lines = [f"{'Edge':{width}}  Adjacent  Left mark  Right mark  Unstable (below {stability.threshold:.0%})"]
    lines += [
        f"{edge:{width}}  {frequency:8.0%}  {source_mark:9.0%}  {target_mark:10.0%}  {unstable}".rstrip()
        for edge, frequency, source_mark, target_mark, unstable in table.itertuples(index=False)
    ]
    return "\n".join([str(stability), *lines])


def _read_data(file: Path, options: dict[str, Any]) -> Table:
    """Return the table or the covariance in `file`, as read."""
    try:
        table = cs.read_table(file, **{name: options[name] for name in ("decimal", "header", "sheet")})
    except cs.CovarianceFileError as error:
        if not (n := options["n"] or error.n):
            raise cs.CausalSimError(f"{file} holds a covariance or correlation matrix. Give its rows as --n.") from None
        if options["logs"] or options["normal_scores"] or options["gap_codes"] or options["types"]:
            message = "--type, --log, --normal-scores and --gap-code need rows of data, not a matrix."
            raise cs.CausalSimError(message) from None
        covariance = cs.read_covariance(file, n, decimal=options["decimal"], sheet=options["sheet"])
        click.echo(f"Read {file} as a covariance or correlation matrix of {n:,} rows.", err=True)
        return covariance
    if options["n"]:
        raise cs.CausalSimError(f"--n is for a covariance matrix, but {file} holds rows of data.")
    return table


def _get_preparation_options(options: dict[str, Any]) -> dict[str, Any]:
    """Return the arguments of `prepare` that both commands share."""
    gap_codes = parse_missing_codes(options["gap_codes"])
    types = {name: parse_declaration(text) for name, text in options["types"]}
    return {"logs": options["logs"], "gap_codes": gap_codes, "normal_scores": options["normal_scores"], "types": types}


@click.command()
@click.argument("graph_file", metavar="GRAPH", type=INPUT_FILE)
@click.argument("file", metavar="TABLE", type=INPUT_FILE)
@click.option("--hidden", multiple=True, metavar="NODE", help="A node with no column. Repeat for each.")
@click.option("--match", nargs=2, multiple=True, metavar="NODE COLUMN", help="A node's column. Repeat for each.")
@click.option("--effect", nargs=2, metavar="TREATMENT OUTCOME", help="Estimate it.  [default: as GRAPH marks them]")
@click.option("--alpha", type=float, default=0.05, show_default=True, help="The level of the tests.")
@click.option("--convention", help="What the cells mean, if GRAPH is a matrix.")
@_add_table_flags
@click.option("--json", "as_json", is_flag=True, help="Print everything as JSON.")
def check(graph_file: Path, file: Path, as_json: bool, **options: Any) -> None:
    """Test a graph against a table, and estimate an effect.

    Names match regardless of case and spacing. The exit code is 0 whether or not the data reject the graph.
    """
    diagram = cs.read_diagram(graph_file, convention=options["convention"])
    graph, roles, explicit_matches = diagram.graph, diagram.roles, dict(options["match"])
    matching.validate_no_selection(roles)
    hidden = [
        name
        for name in (*roles.hidden, *options["hidden"])
        if name not in explicit_matches or name in options["hidden"]
    ]
    table = _read_data(file, options)
    columns = matching.match_node_columns(graph, table.columns, hidden, explicit_matches)
    data, notes = preparation.prepare_node_columns(table, columns, **_get_preparation_options(options))
    concerns = cs.suitability(data)
    for note in [*notes, *map(str, concerns)]:
        click.echo(note, err=True)
    reliability = matching.key_by_node(dict(options["reliability"]), columns)
    marked = (*roles.exposures, *roles.outcomes) if len(roles.exposures) == len(roles.outcomes) == 1 else ()
    pair = options["effect"] or marked * set(marked).isdisjoint(hidden)
    try:
        checked = cs.check_graph(
            diagram, data, hidden=hidden, columns=columns, reliability=reliability, alpha=options["alpha"]
        )
        results = report.build_check_report(checked)
    except ColumnError as error:
        # A nominal column prevents the check, but can be adjusted for.
        if not pair or error.fault != "not numbers":
            raise
        results = {"summary": f"The graph could not be checked against the data. {error}"}
    if pair:
        matched = cs.match_columns(graph, data, hidden=hidden, columns=columns)
        results |= report.build_estimates_report(graph, matched, pair[0], pair[1], hidden, reliability)
        if diagram.constraints.select_values(graph):
            click.echo("The effect's estimates do not use the script's fixed values and equality labels.", err=True)
    results["concerns"] = [concern._asdict() for concern in concerns]
    click.echo(report.format_json(results) if as_json else "\n".join(report.format_text(results)))


def _output_graph(graph: cs.Graph, format: str, output: Path | None, force: bool) -> None:
    """Write `graph` to `output`, or print it. If that fails, print it on standard error, so that it is not lost."""
    try:
        text = cs.format_graph(graph, format)
        if output:
            write_text(output, text, overwrite=force)
        else:
            _print_graph_text(text)
    except cs.CausalSimError:
        click.echo(f"The graph was not written. It is:\n{cs.format_graph(graph, 'text')}", err=True, nl=False)
        raise


def _print_graph_text(text: str) -> None:
    """Print `text` as UTF-8, like any graph file, since the terminal's encoding may lack a character of a node name."""
    click.echo(text.encode(), nl=False)
    if not text.isascii() and codecs.lookup(sys.stdout.encoding).name != "utf-8":
        click.echo(f"The graph is written in UTF-8, not {sys.stdout.encoding}, so that every name is kept.", err=True)
