"""Helpers that tests in several directories share."""

import time

from click.testing import CliRunner

from causalsim.cli import main


def wait_until(condition):
    for _ in range(9000):
        if condition():
            return
        time.sleep(0.01)
    raise TimeoutError


def drop_timing_column(table):
    return table.drop(columns="seconds")


def run_cli(command_line):
    return CliRunner().invoke(main, command_line.split(), catch_exceptions=False)
