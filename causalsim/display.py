"""The hook through which results display themselves in a notebook."""

from importlib import import_module


class NotebookDisplay:
    """A mixin for each class that has a display in `teaching/displays.py`, and a short `__repr__` of its own."""

    def _repr_html_(self) -> str:
        # Imported by name: teaching is a higher layer, and only notebooks need it.
        return import_module("causalsim.teaching.displays").format_display(self)

    def __str__(self) -> str:
        return repr(self)  # pydantic's would list every field.
