"""Generates JSON Schemas from type annotations, for the agents' tools and for the OpenAPI document."""

import inspect
from collections.abc import Mapping
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

import attrs
from attrs import frozen

Schema = dict[str, Any]

_SCALARS = {str: "string", int: "integer", float: "number", bool: "boolean", NoneType: "null"}


@frozen(kw_only=True)
class SchemaGenerator:
    """Converts attrs classes, tuples, mappings, literals, unions, ``NewType``s and scalars to JSON Schemas.

    A field's ``description`` metadata becomes the description of its property.
    """

    unions: bool = True
    """Whether a union becomes ``anyOf``. If false, only its first member is described: ``str | None`` is a string."""
    all_required: bool = False
    """Whether fields that have a default are required too, as in a response that always has every key."""
    forbid_extra_keys: bool = False
    class_docstrings: bool = False
    """Whether a class's docstring becomes the description of its schema."""
    components: Schema | None = None
    """If given, each class's schema is stored here by name and referred to with ``$ref``. If not, it is inlined."""
    name_suffix: str = ""
    """Appended to each name in ``components``, so that two generators can share that dictionary."""
    _classes: dict[str, type] = attrs.field(factory=dict, init=False)

    def schema(self, kind: Any) -> Schema:
        """Return the schema of the type ``kind``."""
        origin, arguments = get_origin(kind), get_args(kind)
        if hasattr(kind, "__supertype__"):
            return self.schema(kind.__supertype__)
        if origin is Literal:
            return {"type": "string", "enum": list(arguments)}
        if origin in (Union, UnionType):
            return {"anyOf": list(map(self.schema, arguments))} if self.unions else self.schema(arguments[0])
        if origin is tuple:
            return {"type": "array", "items": self.schema(arguments[0])}
        if origin is Mapping:
            keys, values = map(self.schema, arguments)
            return {"type": "object", "propertyNames": keys, "additionalProperties": values}
        if attrs.has(kind):
            return self.object_schema(kind) if self.components is None else self._reference(kind, self.components)
        return {} if kind is Any else {"type": _SCALARS[kind]}

    def object_schema(self, kind: Any, **extra_properties: Schema) -> Schema:
        """Return the schema of an attrs class itself, never a reference to it. ``extra_properties`` are required."""
        fields = attrs.fields(kind)
        required = [field.name for field in fields if self.all_required or field.default is attrs.NOTHING]
        return {
            "type": "object",
            **(docstring_description(kind) if self.class_docstrings else {}),
            "properties": {**extra_properties, **{field.name: self._property(field) for field in fields}},
            "required": list(dict.fromkeys([*extra_properties, *required])),
            **({"additionalProperties": False} if self.forbid_extra_keys else {}),
        }

    def _property(self, field: Any) -> Schema:
        description = field.metadata.get("description")
        return {**self.schema(field.type), **({"description": description} if description else {})}

    def _reference(self, kind: type, components: Schema) -> Schema:
        name = kind.__name__ + self.name_suffix
        assert self._classes.setdefault(name, kind) is kind, f"two types are named {name}"
        if name not in components:
            components[name] = self.object_schema(kind)
        return {"$ref": f"#/components/schemas/{name}"}


def docstring_description(kind: type) -> Schema:
    """Return the class's docstring as a Markdown ``description`` key, or an empty schema if it has no docstring."""
    return {"description": inspect.cleandoc(kind.__doc__).replace("``", "`")} if kind.__doc__ else {}
