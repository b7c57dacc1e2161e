"""What all settings have in common."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    ValidationError,
    model_validator,
)

from soundfold.core.errors import InputError, unknown
from soundfold.core.kinds import KINDS, Kind

LOWEST_RATE, HIGHEST_RATE = 10, 1_000_000
Count = Annotated[int, Field(ge=1)]
Seed = Annotated[int, Field(ge=0, lt=2**31)]
Positive = Annotated[float, Field(gt=0)]
Amount = Annotated[float, Field(ge=0)]
Seconds = Annotated[float, Field(ge=0, le=86400)]
Share = Annotated[float, Field(ge=0, lt=1)]
Rate = Annotated[int, Field(ge=LOWEST_RATE, le=HIGHEST_RATE)]
TYPED_SECTIONS = ("features", "model")  # in an error's place, pydantic puts their `type` behind them


def _kind_named(name: object) -> Kind:
    if not isinstance(name, Kind) and str(name) not in KINDS:
        raise ValueError(unknown("kind", str(name), KINDS))
    return name if isinstance(name, Kind) else KINDS[str(name)]


NamedKind = Annotated[Kind, PlainValidator(_kind_named), PlainSerializer(lambda kind: kind.name)]


def _checked_pattern(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"not a regular expression ({error}).") from None
    return pattern


Pattern = Annotated[str, AfterValidator(_checked_pattern)]


class Settings(BaseModel):
    model_config = ConfigDict(
        frozen=True, defer_build=True, validate_default=True, coerce_numbers_to_str=True, allow_inf_nan=False
    )

    def identity(self) -> dict[str, Any]:
        """The values that a product depends on."""
        return dict(self)

    def without_folders(self) -> Self:
        """As a bundle records them. That gets passed on, and its maker's folders are nobody's business."""

        def shortened(value: object) -> object:
            if isinstance(value, dict):
                return {key: shortened(each) for key, each in value.items()}
            if isinstance(value, Settings):
                return value.without_folders()
            return Path(value.name) if isinstance(value, Path) else value

        return self.model_copy(update={key: shortened(value) for key, value in self})

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        if isinstance(given, dict) and (unknown_names := [key for key in given if key not in cls.model_fields]):
            raise ValueError(" ".join(unknown("key", str(key), cls.model_fields) for key in unknown_names))
        return given


@contextmanager
def explained(place: str) -> Iterator[None]:
    """Turn pydantic's errors into messages that name the key, below `place`."""
    try:
        yield
    except ValidationError as error:
        raise InputError(*(_explain(place, dict(detail)) for detail in error.errors())) from None


def _explain(place: str, detail: dict[str, Any]) -> str:
    steps = zip((None, *detail["loc"]), map(str, detail["loc"]), strict=False)
    keys = [key for before, key in steps if before not in TYPED_SECTIONS and "[" not in key]
    if detail["type"] == "value_error":
        message = str(detail["ctx"]["error"])
    elif detail["type"] in ("literal_error", "union_tag_invalid"):
        context = detail["ctx"]
        choices = context.get("expected", context.get("expected_tags")).split("'")[1::2]
        message = unknown("value", str(context.get("tag", detail["input"])), choices)
    elif detail["type"] == "missing":
        message = "this key is required."
    elif detail["type"] in ("model_type", "dict_type", "model_attributes_type"):
        message = f"expected keys with values, as in {{key: value}}, not {detail['input']!r}."
    elif detail["type"] in ("tuple_type", "list_type"):
        message = f"expected a list, as in [a, b], not {detail['input']!r}."
    else:
        message = f"{detail['msg']}, not {detail['input']!r}."
    return f"{'.'.join(filter(None, [place, *keys])) or 'config'}: {message}"
