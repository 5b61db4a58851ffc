"""The pydantic base class and field types of stored settings, and the parser of their JSON."""

import json
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, WrapSerializer

from causalsim import limits
from causalsim.errors import CausalSimError, format_value
from causalsim.formats.file_io import decode_text

# pydantic serializes a Mapping field only if its value is a dict, which a frozendict is not.
DICT_SERIALIZER = WrapSerializer(lambda mapping, serialize: serialize(dict(mapping)))
# Without `fail_fast`, each bad item of a long list costs an error object of its own.
type TupleOf[T] = Annotated[tuple[T, ...], Field(fail_fast=True)]
type NameMapping[T] = Annotated[Mapping[str, T], AfterValidator(frozendict), DICT_SERIALIZER]
# Integers are bounded even in fields that a scenario does not use, since controls and tables still convert them.
PositiveInt = Annotated[int, Field(ge=1, lt=2**63)]
NonNegativeInt = Annotated[int, Field(ge=0, lt=2**63)]
Proportion = Annotated[float, Field(ge=0, le=1)]
NonNegativeFloat = Annotated[float, Field(ge=0)]


class FrozenSchema(BaseModel):
    """An immutable, hashable pydantic model that rejects unknown fields and raises `CausalSimError`."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    def __init__(self, /, **fields: Any) -> None:
        if unknown := fields.keys() - type(self).model_fields.keys():
            raise CausalSimError(f"There is no setting {min(unknown)!r:.60}.")
        try:
            super().__init__(**fields)
        except ValidationError as error:
            first = error.errors()[0]
            if isinstance(cause := first.get("ctx", {}).get("error"), CausalSimError):
                raise cause from None
            if first["type"] == "missing" and len(first["loc"]) == 1:
                raise CausalSimError(f"The setting {first['loc'][0]} is missing.") from None
            value = format_value(first["input"])
            raise CausalSimError(f"Bad setting {first['loc'][0]} = {value}: {first['msg']}.") from None


def parse_fields(text: str | bytes, source_name: str) -> dict[str, Any]:
    """Parse the JSON of a link, scenario file or study file. `source_name` says which, for error messages."""
    limits.check_size(f"bytes in the {source_name}", len(text), limits.SCENARIO_BYTES)
    text = decode_text(text) if isinstance(text, bytes) else text
    limits.check_size(f"values in the {source_name}", sum(map(text.count, ",[{")), limits.SCENARIO_VALUES)
    try:
        fields = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise CausalSimError(f"The {source_name} is damaged: {error}.") from None
    if not isinstance(fields, dict) or "version" not in fields:
        raise CausalSimError(f'This is not a {source_name}: it has no "version".')
    fields.pop("software", None)
    return fields
