"""Checking what came out of JSON against a type. Pydantic does it, and we word its first complaint."""

import functools
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from mines_env.plumbing.checks import InputError

Value = TypeVar("Value")

_adapter: Any = functools.cache(TypeAdapter)


def checked(kind: type[Value], fields: Any) -> Value:
    """An instance of a dataclass or a named tuple. Fields that it does not have are ignored."""
    try:
        return _adapter(kind).validate_python(fields)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        what = first["msg"].removeprefix("Value error, ")
        raise InputError(f"{where}: {what}" if where else what) from None
