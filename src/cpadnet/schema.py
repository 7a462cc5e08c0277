"""Build typed dataclasses from parsed TOML or JSON, rejecting unknown keys and wrong types."""

from dataclasses import MISSING, fields, is_dataclass
from difflib import get_close_matches
from types import NoneType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints


def build[T](kind: type[T], table: Any) -> T:
    """An instance of the dataclass `kind`. Raises ValueError, naming the key at fault."""
    return _convert(kind, table, "")


def _convert(kind: Any, value: Any, key: str) -> Any:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is Union:
        (inner,) = (argument for argument in arguments if argument is not NoneType)
        return None if value is None else _convert(inner, value, key)
    if is_dataclass(kind) and isinstance(value, dict):
        return _from_table(kind, value, f"{key}." if key else "")
    if origin is tuple and isinstance(value, list | tuple):
        kinds = arguments[:1] * len(value) if arguments[-1] is ... else arguments
        if len(kinds) != len(value):
            raise ValueError(f"{key} must have {len(kinds)} values, not {len(value)}")
        return tuple(_convert(each, item, key) for each, item in zip(kinds, value, strict=True))
    if origin is Literal:
        if value not in arguments:
            raise ValueError(f"{key} must be one of {', '.join(arguments)}, not {value!r}")
        return value
    if type(value) is kind or (kind is float and type(value) is int):
        return value
    names = {int: "a whole number", float: "a number", str: "text", bool: "true or false", tuple: "a list"}
    raise ValueError(f"{key or 'it'} must be {names.get(origin or kind, 'a table')}, not {value!r}")


def _from_table(kind: Any, table: dict[str, Any], prefix: str) -> Any:
    hints = get_type_hints(kind)
    for name in table:
        if name not in hints:
            known = get_close_matches(name.lower(), hints, n=1)
            advice = f"did you mean {known[0]}?" if known else f"the keys are {', '.join(hints)}"
            raise ValueError(f"unknown key {prefix}{name}; {advice}")
    for field in fields(kind):
        if field.name not in table and field.default is MISSING and field.default_factory is MISSING:
            raise ValueError(f"{prefix}{field.name} is missing")
    return kind(**{name: _convert(hints[name], value, prefix + name) for name, value in table.items()})
