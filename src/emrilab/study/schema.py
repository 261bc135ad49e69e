"""Bring values as people type them into line with a JSON schema, and say plainly what does not fit."""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import yaml
from jsonschema import Draft202012Validator

from emrilab.validation import InputError

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


class SchemaError(InputError):
    """`keys` leads to the value at fault."""

    def __init__(self, keys: Iterable[Any], cause: str) -> None:
        self.keys = list(keys)
        super().__init__(f"{'.'.join(map(str, self.keys))}: {cause}" if self.keys else cause)


def load(path: Path) -> dict[str, Any]:
    """A YAML file of keys and values."""
    try:
        content = yaml.safe_load(path.read_bytes()) or {}
    except yaml.YAMLError as error:
        raise InputError(f"{path}: not valid YAML: {error}") from None
    if not isinstance(content, dict):
        raise InputError(f"{path}: expected keys and values, not {type(content).__name__}")
    return content


def spelling(name: Any, known: Iterable[Any]) -> Any:
    """The known name that differs from this one in letter case or spacing only, or else the name."""
    folded = re.sub(r"\s+", "_", str(name).strip().lower())
    return next((option for option in known if str(option).lower() == folded), name)


def conform(value: Any, schema: dict[str, Any]) -> Any:
    """The value with its spelling and numbers made regular, if it then meets the schema."""
    value = _tidy(value, schema)
    for error in Draft202012Validator(schema).iter_errors(value):
        if error.validator == "additionalProperties":
            known = list(error.schema["properties"])
            unknown = next(key for key in error.instance if key not in known)
            near = get_close_matches(str(unknown), known, 1)
            hint = f"did you mean {near[0]}?" if near else f"choose from {', '.join(known)}"
            raise SchemaError([*error.absolute_path, unknown], f"unknown key; {hint}")
        cause = error.message
        if error.validator == "pattern":
            cause = f"{error.instance!r} is not {error.schema['description']}"
        raise SchemaError(error.absolute_path, cause)
    return value


def _tidy(value: Any, schema: Any) -> Any:
    schema = schema if isinstance(schema, dict) else {}
    if isinstance(value, dict):
        known = schema.get("properties", {})
        named = {spelling(key, known): item for key, item in value.items()}
        return {
            key: _tidy(item, known.get(key, schema.get("additionalProperties")))
            for key, item in named.items()
        }
    if isinstance(value, list | tuple):
        return [_tidy(item, schema.get("items")) for item in value]
    kinds = schema.get("type", ())
    if isinstance(value, str):
        text = value.strip().replace("−", "-")
        if "null" in kinds and text.lower() in ("none", "null"):
            return None
        if "boolean" in kinds and text.lower() in ("true", "false"):
            return text.lower() == "true"
        # YAML reads 1e6 as text, and a sheet holds nothing else.
        if not (("number" in kinds or "integer" in kinds) and _NUMBER.fullmatch(text)):
            return spelling(value, schema.get("enum", ()))
        value = int(text) if text.isdigit() else float(text)
    if isinstance(value, float) and "integer" in kinds and value.is_integer():
        return int(value)
    return float(value) if type(value) is int and "number" in kinds else value
