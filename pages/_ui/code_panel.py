"""The "Show the code" panel: a script that reproduces the page. User text enters it only through `repr`."""

from collections.abc import Mapping
from pprint import pformat
from textwrap import dedent, indent

import causalsim as cs
from pages._ui import widgets

# The import that a script needs if its body contains the key.
_IMPORTS = {"dataclasses.": "import dataclasses\n", "np.": "import numpy as np\n"}


def render_script(scenario: cs.Scenario | None, body: str) -> None:
    """Render `body` after a preamble with its imports and, if `scenario` is given, `scenario` and `model`."""
    expander = widgets.render_expander("Show the code", "code")
    if expander.open:
        preamble = "".join(line for prefix, line in _IMPORTS.items() if prefix in body) + "import causalsim as cs\n"
        if scenario:
            preamble += f"\nscenario = {format_constructor(scenario)}\nmodel = scenario.model()\n"
        expander.code(preamble + "\n" + dedent(body).strip(), wrap_lines=True)


def format_constructor(value: cs.Scenario | cs.Lesson) -> str:
    """Return an expression that builds `value` without reading a file."""
    fields = value.model_dump(mode="json", exclude_defaults=True)
    lines = (f"{name}={pformat(field, width=100, compact=True, sort_dicts=False)},\n" for name, field in fields.items())
    return f"cs.{type(value).__name__}(\n{indent(''.join(lines), '    ')})"


def format_keywords(values: Mapping[str, object]) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in values.items())


def format_call(function: str, /, *arguments: object, **keywords: object) -> str:
    return f"{function}({', '.join(filter(None, [*map(repr, arguments), format_keywords(keywords)]))})"
