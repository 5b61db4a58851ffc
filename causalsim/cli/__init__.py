"""The `causalsim` command. It imports the library lazily, so that `--help` is instant."""

import codecs
import ctypes
import os
import platform
import runpy
import socket
import sys
import time
import unicodedata
from collections.abc import Sequence
from io import TextIOWrapper
from pathlib import Path
from threading import Thread
from typing import Any
lazy import webbrowser

import click

import causalsim as cs
from causalsim.cli.simulation import export_course, simulate, worksheet
from causalsim.cli.studies import sweep
from causalsim.cli.tables import check, discover

_M_ARENA_MAX = -8
_DEFAULT_PORTS = range(8501, 8601)


def _transliterate_character(error: Any) -> tuple[str, int]:
    """Replace a character that the terminal cannot encode: η by eta, ≥ by >=, and any other by its escape sequence."""
    character = error.object[error.start]
    script, _, letter = unicodedata.name(character, "").partition(" SMALL LETTER ")
    replacement = letter.lower() if script == "GREEK" else {"≥": ">=", "≤": "<=", "²": "^2"}.get(character)
    return replacement or ascii(character)[1:-1], error.start + 1


codecs.register_error("causalsim.transliterate", _transliterate_character)


def _configure_threading() -> None:
    """Configure BLAS and the allocators for one thread per page run. Call before any thread starts or NumPy loads."""
    # BLAS's worker threads would only contend with the page threads.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Arrow and glibc would use one arena per thread, and each arena retains its peak size.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


class CommandGroup(click.Group):
    """A command group that reports every user error in one line, without a traceback."""

    def main(self, *arguments: Any, **options: Any) -> Any:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, TextIOWrapper):
                stream.reconfigure(errors="causalsim.transliterate")
        try:
            return super().main(*arguments, **{**options, "standalone_mode": False})
        except click.ClickException as error:
            message, code = error.format_message(), error.exit_code
        except (cs.CausalSimError, OSError) as error:
            message, code = str(error), 1
        except click.Abort:
            message, code = "Interrupted.", 130
        click.echo(f"Error: {' '.join(message.split())}", err=True)
        sys.exit(code)


@click.group(
    cls=CommandGroup, commands=[simulate, discover, check, sweep, worksheet, export_course], invoke_without_command=True
)
@click.option("--port", type=click.IntRange(1, 65535), help="Port to serve on.  [default: the first free from 8501]")
@click.option("--address", default="localhost", show_default=True, help="Listen here; 0.0.0.0 serves your network.")
@click.option("--no-browser", is_flag=True, help="Do not open a browser.")
@click.option(
    "--lessons", type=click.Path(exists=True, file_okay=False), help="A directory of additional lesson files."
)
@click.version_option(package_name="causalsim")
@click.pass_context
def main(context: click.Context, port: int | None, address: str, no_browser: bool, lessons: str | None) -> None:
    """See what hidden confounders and measurement error do to causal discovery.

    With no command, open the dashboard.
    """
    if context.invoked_subcommand:
        return
    _configure_threading()
    if lessons:
        os.environ["CAUSALSIM_LESSONS"] = lessons
    package = Path(cs.__file__).parent
    # A wheel carries the dashboard inside the package; a checkout has it beside.
    script = package / "dashboard" / "app.py"
    sys.argv = ["streamlit", "run", str(script if script.exists() else package.parent / "app.py")]
    port = _find_free_port(address, [port] if port else _DEFAULT_PORTS)
    is_wildcard = address in ("0.0.0.0", "::")
    # Streamlit would otherwise ask an external service for the host name.
    host = socket.gethostname() if is_wildcard else address
    sys.argv += ["--server.address", address, "--server.port", str(port), "--browser.serverAddress", host]
    # Streamlit's welcome message carries an advertisement, and it opens no browser for an `st.App`. Both are done here.
    sys.argv += ["--logger.hideWelcomeMessage", "true", "--server.headless", "true"]
    click.echo(f"The dashboard is at {_format_url(host, port)}. Press Ctrl+C to stop it.")
    if not no_browser:
        Thread(target=_open_browser, args=("localhost" if is_wildcard else address, port), daemon=True).start()
    runpy.run_module("streamlit", run_name="__main__")


def _find_free_port(address: str, ports: Sequence[int]) -> int:
    """Return the first of `ports` that can be bound on `address`."""
    for port in ports:
        with socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET) as probe:
            if os.name != "nt":  # accept a port in TIME_WAIT; on Windows the option would also accept one in use
                probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            try:
                probe.bind((address, port))
            except OSError as error:
                reason = error.strerror
            else:
                return port
    raise cs.CausalSimError(f"Cannot listen on --address {address}, --port {ports[0]}: {reason}.")


def _format_url(host: str, port: int) -> str:
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _open_browser(host: str, port: int) -> None:
    """Open the dashboard in the default browser, once the server accepts connections."""
    while True:
        try:
            socket.create_connection((host, port), timeout=1).close()
            break
        except OSError:
            time.sleep(0.1)
    # Without a display, `webbrowser` would start a text browser in the server's terminal.
    if sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"} & os.environ.keys():
        webbrowser.open(_format_url(host, port))
