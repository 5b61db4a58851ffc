"""The `sweep` command."""

import sys
from contextlib import closing
from pathlib import Path
from typing import Any

import click
lazy from tqdm import tqdm
lazy from tqdm.contrib.logging import logging_redirect_tqdm

import causalsim as cs
from causalsim.cli.common import OUTPUT_FILE
lazy from causalsim.experiments.reports import SweepReport
lazy from causalsim.experiments.results_file import run_to_file
lazy from causalsim.experiments.worker import SweepStopped


@click.command()
@click.argument("study_file", metavar="STUDY")
@click.option(
    "-o", "--output", type=OUTPUT_FILE, help="The results.  [default: STUDY's name with .csv, in this directory]"
)
@click.option("-j", "--jobs", type=click.IntRange(1), help="Local processes.  [default: one for each core]")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
@click.option("--restart", is_flag=True, help="Discard the results in the output, and start again.")
@click.option("--retry", is_flag=True, help="Compute the failed runs in the output again.")
@click.option(
    "--outcome",
    "outcomes",
    multiple=True,
    help="What to compare, tune and export. A table has every one given, and the rest use the first.  [default: shd]",
)
@click.option("--truth", metavar="dag|admg|mag|pag", help="Score the stored graphs again, against this graph.")
@click.option("--metric", "metrics", metavar="MODULE:FUNCTION", multiple=True, help="Score them by your metric too.")
@click.option("--tune", is_flag=True, help="Choose settings on the first half of the repeats, and score on the rest.")
@click.option(
    "--export", "exports", type=OUTPUT_FILE, multiple=True, help="A figure (.svg, .png, .pdf) or table (.csv, .tex)."
)
@click.option("--force", is_flag=True, help="Overwrite the files named by --export.")
def sweep(
    study_file: str,
    output: Path | None,
    jobs: int | None,
    scheduler: str | None,
    restart: bool,
    retry: bool,
    **report_options: Any,
) -> None:
    """Run a study, saving results as it goes. After any stop, the same command resumes.

    STUDY is a file from the dashboard's Sweep page, or a ready study: methods, shin or sun. The output may be that
    page's results.csv, to carry on from it. A method named as module:function is imported, so run only files you trust.
    """
    is_builtin = study_file in cs.STUDIES and not Path(study_file).is_file()
    study = cs.STUDIES[study_file] if is_builtin else cs.Study.load(study_file, run_code=True)
    study.check_options()
    output = output or Path(f"{Path(study_file).stem}.csv")
    report = SweepReport(study, output, **report_options)
    progress = run_to_file(study, output, restart=restart, retry=retry, jobs=jobs, scheduler=scheduler)
    (done, failures), row_count = next(progress), study.run_count * study.rows_per_run
    bar = tqdm(
        total=study.run_count,
        initial=done // study.rows_per_run,
        unit="run",
        mininterval=0.1 if sys.stderr.isatty() else 10,
    )
    try:
        with bar, logging_redirect_tqdm(), closing(progress):
            for done, failures in progress:
                bar.update(done // study.rows_per_run - bar.n)
                bar.set_postfix_str(f"{failures} failed" if failures else "", refresh=False)
    except (SweepStopped, KeyboardInterrupt) as error:
        if not done:
            raise
        resume_command = "the same command without --restart" if restart else "the same command"
        resume_hint = f"{done:,} finished rows are in {output}, and {resume_command} carries on."
        if isinstance(error, SweepStopped):
            raise SweepStopped(f"{error} {resume_hint}") from error
        click.echo(f"The results are incomplete. {resume_hint}", err=True)
        raise
    if failures == row_count:
        raise cs.CausalSimError(f"Every run failed. The last column of {output} says why, and --retry runs them again.")
    retry_hint = " Pass --retry to run those again." * bool(failures)
    click.echo(f"{row_count:,} rows are in {output}, of which {failures:,} record a failure.{retry_hint}", err=True)
    for sentence in report.generate_findings():
        click.echo(sentence, err=True)
