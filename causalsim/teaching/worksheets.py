"""A printable worksheet and its answer key, each a self-contained HTML file."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from html import escape
from pathlib import Path
from urllib.parse import urlencode

from causalsim import limits
from causalsim.display import NotebookDisplay
from causalsim.errors import CausalSimError, as_tuple, check_choice, check_count, check_type, format_value
from causalsim.formats.file_io import write_files
from causalsim.graphs.graph import Graph
from causalsim.plots.scene import Panel, Scene
from causalsim.plots.svg import to_svg
from causalsim.scenarios import choices
from causalsim.scenarios.diagram_conversion import layout
from causalsim.scenarios.serialization import LINK_PARAMETER
from causalsim.stats.number_format import format_count
from causalsim.teaching.problems import KINDS, Problem, generate_problem

_LOCAL_ADDRESS = "http://localhost:8501"
_ARROWS = {"-->": "→", "<--": "←", "<->": "↔"}
_STYLE = """
@page { margin: 14mm; }
body { max-width: 180mm; margin: auto; font: 11pt/1.4 Roboto, Arial, sans-serif; color: black; background: white; }
h1 { margin: 0.5em 0 0; font-size: 17pt; overflow-wrap: anywhere; }
p, ul { margin: 0.4em 0; }
section { padding: 1.5mm 0; border-top: 1px solid #999; break-inside: avoid; }
section > div { display: flex; gap: 6mm; align-items: start; }
section > div > div { flex: 1 1 50%; }
svg { flex: none; width: auto; height: auto; max-width: 48%; max-height: 44mm; }
.sheet section > div { min-height: 44mm; }
.sheet svg + svg { margin-left: auto; }
figure { flex: 0 0 30%; margin: 0; }
figure svg { max-width: 100%; }
ul { padding-left: 1.1em; font-size: 10pt; }
"""


@dataclass(frozen=True)
class Worksheet(NotebookDisplay):
    """The result of `worksheet`.

    Attributes
    ----------
    problems
        The problems, each with its `kind`, `scenario`, `question`, `answer` and `reasons`.
    seed, title
        The arguments of `worksheet`.
    address
        The dashboard's base URL, for the links in the key, or None.
    """

    problems: tuple[Problem, ...]
    seed: int
    title: str
    address: str | None

    def __repr__(self) -> str:
        size = format_count(len(self.problems), "problem")
        return f"<Worksheet: {format_value(self.title)}, seed {self.seed}, {size}>"

    def sheet(self) -> str:
        """Return the students' HTML page, which contains no answers."""
        return self._format_page("sheet", self.title, "Name: " + "_" * 40, map(_format_work_area, self.problems))

    def key(self) -> str:
        """Return the HTML answer key, with a dashboard link for each problem if there is an `address`."""
        subtitle = f"Each link opens its answer in the dashboard at {self.address}." if self.address else ""
        return self._format_page("key", f"{self.title}: answer key", subtitle, map(self._format_answer, self.problems))

    def link(self, problem: Problem) -> str:
        """Return the URL of the dashboard page that shows the answer to `problem`: by default, on localhost."""
        adjusted = problem.given if problem.kind == "adjustment" else ()
        targets: dict[str, tuple[str, dict[str, object]]] = {
            "mag": ("model", {"view": "MAG"}),
            "separation": ("model", {"task": "Ask", "x": "X", "y": "Y", "given": problem.given}),
            "adjustment": ("effects", {"question": "regression"}),
            "identification": ("effects", {"question": "recover"}),
        }
        page, controls = targets[problem.kind]
        scenario = {LINK_PARAMETER: problem.scenario.replace(adjusted=adjusted).to_link()}
        address = self.address or _LOCAL_ADDRESS
        return f"{address}/{page}?{urlencode([*controls.items(), *scenario.items()], doseq=True)}"

    def save(self, path: str | os.PathLike[str], *, force: bool = False) -> tuple[Path, Path]:
        """Write the sheet, and beside it the key, with `-key` added to the name. Returns both paths."""
        sheet = Path(path).expanduser()
        if sheet.suffix.lower() not in (".html", ".htm"):
            raise CausalSimError("A worksheet's name ends in .html. For a PDF, open it in a browser and print it.")
        key = sheet.with_stem(f"{sheet.stem}-key")
        write_files([(sheet, self.sheet()), (key, self.key())], overwrite=force)
        return sheet, key

    def _format_answer(self, problem: Problem) -> str:
        reasons = "".join(f"<li>{_format_text(reason)}</li>" for reason in problem.reasons)
        link = f'<a href="{escape(self.link(problem))}">Open this answer</a>' if self.address else ""
        mag = format_figure(problem, Panel.from_graph(problem.solution)) if isinstance(problem.solution, Graph) else ""
        text = f"<p><b>{_format_text(problem.answer)}</b></p><ul>{reasons}</ul>{link}"
        return f"<figure>{format_figure(problem)}{mag}</figure><div>{text}</div>"

    def _format_page(self, kind: str, title: str, subtitle: str, bodies: Iterable[str]) -> str:
        sections = "".join(
            f"<section><p><b>{number}.</b> {_format_text(problem.question)}</p><div>{body}</div></section>\n"
            for number, (problem, body) in enumerate(zip(self.problems, bodies, strict=True), 1)
        )
        return (
            f'<!doctype html>\n<html lang="en"><head><meta charset="utf-8"><title>{escape(title)}</title>\n'
            f'<style>{_STYLE}</style></head>\n<body class="{kind}"><h1>{escape(title)}</h1>\n'
            f"<p>Sheet {self.seed}. {escape(subtitle)}</p>\n{sections}</body></html>\n"
        )


def worksheet(
    *,
    seed: int = 0,
    problems: int = choices.WORKSHEET_PROBLEMS,
    kinds: Iterable[str] = tuple(KINDS),
    title: str = choices.WORKSHEET_TITLE,
    address: str | None = None,
) -> Worksheet:
    """Generate a worksheet of random problems on small causal graphs, with an answer key.

    Parameters
    ----------
    seed
        The seed that determines the problems.
    problems
        The number of problems.
    kinds
        The kinds of problem, used in turn: "separation" (d-separation), "adjustment", "identification" and "mag".
    title
        The heading of the sheet.
    address
        The base URL of a dashboard that the students can reach. If given, each answer in the key links to it.

    Returns
    -------
    Worksheet
        `sheet()` and `key()` return HTML, and `save(path)` writes both.

    Examples
    --------
    >>> import causalsim as cs
    >>> [problem.kind for problem in cs.worksheet(seed=1, problems=3, kinds=["mag", "separation"]).problems]
    ['mag', 'separation', 'mag']
    """
    check_count("problems", problems, 1, limits.WORKSHEET_PROBLEMS)
    check_type("title", title, str)
    for kind in (kinds := as_tuple(kinds)) or [None]:
        check_choice("Each item of kinds", kind, KINDS)
    if address is not None and not (isinstance(address, str) and re.fullmatch(r"https?://[^\s/?#][^\s?#]*", address)):
        raise CausalSimError(f"address must be a URL such as {_LOCAL_ADDRESS}, not {format_value(address)}.")
    kinds = tuple(dict.fromkeys(kinds))
    generated = (generate_problem(kinds[index % len(kinds)], seed, index // len(kinds)) for index in range(problems))
    return Worksheet(tuple(generated), seed, title, address and address.rstrip("/"))


def _format_work_area(problem: Problem) -> str:
    """Return the SVG of the problem's graph and, for a MAG problem, of the nodes on which to draw the answer."""
    blank = Panel("", problem.scenario.model().observed, {})
    return format_figure(problem) + (format_figure(problem, blank) if problem.kind == "mag" else "")


def format_figure(problem: Problem, panel: Panel | None = None) -> str:
    """Return the SVG of `panel`: by default the problem's DAG, without highlights that would hint at the answer."""
    model = problem.scenario.model()
    panel = panel or replace(Panel.from_graph(model.dag), hidden=model.hidden)
    return to_svg(Scene(layout(problem.scenario), (panel,)))


def _format_text(sentence: str) -> str:
    return escape(re.sub("|".join(_ARROWS), lambda arrow: _ARROWS[arrow[0]], sentence))
