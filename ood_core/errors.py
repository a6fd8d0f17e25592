"""The one error that is meant for users."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

Model = TypeVar("Model", bound=BaseModel)


class LensError(ValueError):
    """Bad input or an impossible request. The message names the cause and needs no traceback."""


def validated(model: type[Model], values: Mapping[str, Any], owner: str) -> Model:
    """Build `model` from `values`, or say in one line which setting of `owner` is wrong."""
    try:
        return model.model_validate(dict(values))
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"]))
        if first["type"] == "extra_forbidden":
            known = ", ".join(model.model_fields) or "none"
            raise LensError(f"{owner} has no setting '{key}'. Its settings: {known}.") from None
        cause = first["msg"].removeprefix("Value error, ")
        if first["type"] == "missing":
            raise LensError(f"{owner}: '{key}' is missing.") from None
        place = f"{key}={str(first['input'])[:60]}: " if key else ""
        raise LensError(f"{owner}: {place}{cause.rstrip('.')}.") from None
