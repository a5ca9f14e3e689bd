"""From a JSON Schema to the fields of a form, so that a new recipe or parameter needs no new page."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

Kind: TypeAlias = Literal["choice", "number", "text", "lines", "pairs", "json"]
"""How a value is typed. `forms.js` reads each back."""

_SCALARS = ("string", "integer", "number")


@dataclass(frozen=True)
class Field:
    name: str
    hint: str
    kind: Kind
    value: str
    default: str
    """Both as they are typed. A field that holds its default is not sent."""
    choices: dict[str, str]
    """Labels, by their value in JSON."""
    limits: dict[str, Any]
    """Attributes of a number's input."""


def fields_of(schema: Mapping[str, Any], values: Mapping[str, Any]) -> list[Field]:
    return [_field(name, own, schema.get("$defs", {}), values) for name, own in schema["properties"].items()]


def _field(name: str, declared: Mapping[str, Any], definitions: Any, values: Mapping[str, Any]) -> Field:
    options = [
        definitions[own["$ref"].rpartition("/")[2]] if "$ref" in own else own
        for own in declared.get("anyOf", [declared])
    ]
    shapes = [own for own in options if own.get("type") != "null"]
    choices = [value for own in options for value in _choices(own)]
    kind = "choice" if all(map(_choices, shapes)) else _kind(shapes[0]) if len(shapes) == 1 else "text"
    shape, default = shapes[0], declared.get("default")
    labels = {"true": "Yes", "false": "No", "null": "Automatic"}
    return Field(
        name=name,
        hint=declared.get("description", ""),
        kind=kind,
        value=_typed(kind, values.get(name, default)),
        default=_typed(kind, default),
        choices={json.dumps(own): labels.get(json.dumps(own), str(own)) for own in choices},
        limits={
            "min": shape.get("minimum", shape.get("exclusiveMinimum")),
            "max": shape.get("maximum", shape.get("exclusiveMaximum")),
            "step": 1 if shape.get("type") == "integer" else "any",
        },
    )


def _choices(shape: Mapping[str, Any]) -> list[Any]:
    if "const" in shape:
        return [shape["const"]]
    by_type: dict[Any, list[Any]] = {"boolean": [True, False], "null": [None]}
    return shape.get("enum") or by_type.get(shape.get("type"), [])


def _kind(shape: Mapping[str, Any]) -> Kind:
    if shape.get("type") in _SCALARS:
        return "text" if shape["type"] == "string" else "number"
    if shape.get("items", {}).get("type") in _SCALARS:
        return "lines"
    inside = [shape.get("additionalProperties"), *shape.get("patternProperties", {}).values()]
    return "pairs" if any(isinstance(own, dict) and own.get("type") in _SCALARS for own in inside) else "json"


def _typed(kind: Kind, value: Any) -> str:
    if kind == "choice":
        return json.dumps(value)
    if value is None:
        return ""
    if kind == "lines":
        return "\n".join(map(str, value))
    if kind == "pairs":
        return "\n".join(f"{key} = {own}" for key, own in value.items())
    return (
        json.dumps(value, ensure_ascii=False)
        if kind == "json"
        else str(value).removesuffix(".0" * (kind == "number"))
    )
