"""What all settings have in common."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from soundfold.errors import InputError, unknown

LOWEST_RATE, HIGHEST_RATE = 10, 1_000_000
Kind = Literal["clips", "events", "segments"]
Count = Annotated[int, Field(ge=1)]
Seed = Annotated[int, Field(ge=0, lt=2**31)]
Positive = Annotated[float, Field(gt=0)]
Amount = Annotated[float, Field(ge=0)]
Seconds = Annotated[float, Field(ge=0, le=86400)]
Share = Annotated[float, Field(ge=0, lt=1)]
Rate = Annotated[int, Field(ge=LOWEST_RATE, le=HIGHEST_RATE)]
UNION_TAGS = ("log_mel", "mfcc", "speech_mfcc", "mlp", "gmm", "cnn", "own", "scores")


class Settings(BaseModel):
    model_config = ConfigDict(
        frozen=True, defer_build=True, validate_default=True, coerce_numbers_to_str=True, allow_inf_nan=False
    )

    @model_validator(mode="before")
    @classmethod
    def refuse_unknown_keys(cls, given: Any) -> Any:
        if isinstance(given, dict) and (strangers := [key for key in given if key not in cls.model_fields]):
            raise ValueError(" ".join(unknown("key", str(key), cls.model_fields) for key in strangers))
        return given


@contextmanager
def explained(place: str) -> Iterator[None]:
    """Turn pydantic's errors into messages that name the key, below `place`."""
    try:
        yield
    except ValidationError as error:
        raise InputError(*(_explain(place, dict(detail)) for detail in error.errors())) from None


def _explain(place: str, detail: dict[str, Any]) -> str:
    keys = [str(key) for key in detail["loc"] if key not in UNION_TAGS and "[" not in str(key)]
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
