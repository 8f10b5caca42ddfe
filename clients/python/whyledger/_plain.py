"""What stands in JSON for the types that it lacks. The native encoder calls this, and knows the rest."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from datetime import date, time
from enum import Enum
from pathlib import PurePath
from uuid import UUID

from ._signal import SIGNALS


def plain(value: object) -> object:
    if isinstance(value, (date, time)):
        return value.isoformat()
    if isinstance(value, SIGNALS):
        return value.id
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, int):
        return int(value)
    if isinstance(value, (UUID, PurePath)):
        return str(value)
    if isinstance(value, Mapping):
        return dict(value)
    if is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    # A pydantic model; an array or a scalar of NumPy.
    for name in ("model_dump", "tolist"):
        if convert := getattr(value, name, None):
            return convert()
    raise TypeError(f"JSON cannot express a value of type {type(value).__name__}; convert it first")
