"""Checked settings, for recipes and for a pipeline's options."""

from collections.abc import Callable
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from manyturn.errors import ManyturnError

T = TypeVar("T")


class Settings(BaseModel):
    """The string under a field is its help text, which `manyturn train RECIPE --help` shows."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True, protected_namespaces=())


def validated(validate: Callable[[Any], T], value: object, key: str) -> T:
    """Run one of pydantic's checks, and word its first complaint as a `ManyturnError`.

    Args:
        validate: Such as a class's `model_validate`.
        value: What to check.
        key: What to call the value if the complaint names no field.
    """
    try:
        return validate(value)
    except ValidationError as error:
        problem = error.errors()[0]
        if problem["type"] == "value_error":
            raise ManyturnError(str(problem["ctx"]["error"])) from None
        name = problem["loc"][0] if problem["loc"] else key
        raise ManyturnError(f"{name}={problem['input']!r}: {problem['msg']}") from None
