"""The OpenAPI document, made from the types that the handlers parse and return, so that it cannot drift."""

import inspect
from collections.abc import Iterator, Mapping
from functools import cache
from importlib.metadata import version
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import attrs

from worksworn.interfaces.web.auth import HOOK
from worksworn.interfaces.web.endpoints import ENDPOINTS, HEADERS
from worksworn.interfaces.web.json_io import ErrorDocument

Json = dict[str, Any]

PATH = "/api/openapi.json"

_SCALARS = {str: "string", int: "integer", float: "number", bool: "boolean", NoneType: "null"}
_REVISION = {"type": "integer", "description": "The log's position. The view has all that was written up to it."}


@cache
def document() -> Json:
    named: Json = {}
    taken, given = _Schemas(named, "Input"), _Schemas(named, "")
    error = _content(given.of(ErrorDocument))
    errors = {"4XX": {"description": "Refused.", **error}, "5XX": {"description": "A fault, as of storage.", **error}}
    paths = {
        path: {method.lower(): _operation(method, path, taken, given, errors) for method in methods}
        for path, methods in ENDPOINTS.items()
    }
    itself = {"200": {"description": "The document.", **_content({"type": "object"})}, **errors}
    paths[PATH] = {"get": {"operationId": "openapi", "description": "This document.", "responses": itself}}
    bearer = {"type": "http", "scheme": "bearer"}
    return {
        "openapi": "3.1.0",
        "info": {"title": "worksworn", "version": version("worksworn")},
        "security": [{"token": []}],
        "paths": paths,
        "components": {"schemas": named, "securitySchemes": {"token": bearer, "webhook_token": bearer}},
    }


def read_only(kinds: Json) -> list[str]:
    """The keys that only a PUT's answer has. It ignores them, so that what was fetched can be changed and put back."""
    return [
        "revision",
        *(name for name in attrs.fields_dict(kinds["return"]) if name not in attrs.fields_dict(kinds["body"])),
    ]


def _operation(method: str, path: str, taken: "_Schemas", given: "_Schemas", errors: Json) -> Json:
    handler = ENDPOINTS[path][method]
    kinds = inspect.get_annotations(handler)
    operation: Json = {
        "operationId": handler.__name__,
        "description": inspect.getdoc(handler),
        "parameters": list(_parameters(kinds, taken)),
        "responses": {"200": _success(kinds["return"], given), **errors},
    }
    if method == "PUT":
        body = taken.record(kinds["body"])
        body["properties"] |= {name: {"readOnly": True} for name in read_only(kinds)}
        operation["requestBody"] = {"required": True, **_content(body)}
    elif "body" in kinds:
        operation["requestBody"] = {"required": True, **_content(_body(kinds["body"], taken))}
    if path == HOOK:
        operation["security"] = [{"webhook_token": []}]
    return operation


def _parameters(kinds: Json, schemas: "_Schemas") -> Iterator[Json]:
    if "id" in kinds:
        yield {"name": "id", "in": "path", "required": True, "schema": {"type": "string", "minLength": 1}}
    for header in (header for name, header in HEADERS.items() if name in kinds):
        yield {"name": header, "in": "header", "schema": {"type": "string"}}
    for field in attrs.fields(kinds["query"]) if "query" in kinds else ():
        # A query string has no null: such a value is left out.
        kind = get_args(field.type)[0] if NoneType in get_args(field.type) else field.type
        schema = {**schemas.of(kind), **field.metadata.get("schema", {})}
        yield {"name": field.name, "in": "query", "required": field.default is attrs.NOTHING, "schema": schema}


def _body(kind: Any, schemas: "_Schemas") -> Json:
    kind = get_args(kind)[1]
    if not isinstance(kind, Mapping):
        return schemas.of(kind)
    return {
        "oneOf": [
            {"title": name, "description": action.command.__doc__, **schemas.record(action.body, type={"const": name})}
            if action.command.__doc__
            else {"title": name, **schemas.record(action.body, type={"const": name})}
            for name, action in kind.items()
        ]
    }


def _success(kind: Any, schemas: "_Schemas") -> Json:
    if get_origin(kind) is not Annotated:
        return {"description": "Done.", **_content(schemas.record(kind, revision=_REVISION))}
    stream, item = get_args(kind)
    described = f"The `data` of each event is the JSON of {schemas.of(item)['$ref']}."
    return {"description": described, "content": {stream.media_type: {"schema": {"type": "string"}}}}


def _content(schema: Json) -> Json:
    return {"content": {"application/json": {"schema": schema}}}


class _Schemas:
    """An input may leave out what has a default, and has no other keys. An answer has every key, and may gain more."""

    def __init__(self, named: Json, suffix: Literal["Input", ""]) -> None:
        self._named = named
        self._suffix = suffix
        self._kinds: dict[str, type] = {}

    def of(self, kind: Any) -> Json:
        origin, parts = get_origin(kind), get_args(kind)
        if hasattr(kind, "__supertype__"):
            return self.of(kind.__supertype__)
        if origin is Literal:
            return {"type": "string", "enum": list(parts)}
        if origin in (Union, UnionType):
            return {"anyOf": [self.of(part) for part in parts]}
        if origin is tuple:
            return {"type": "array", "items": self.of(parts[0])}
        if origin is Mapping:
            return {"type": "object", "propertyNames": self.of(parts[0]), "additionalProperties": self.of(parts[1])}
        if attrs.has(kind):
            return self._reference(kind)
        return {} if kind is Any else {"type": _SCALARS[kind]}

    def record(self, kind: Any, **more: Json) -> Json:
        fields = attrs.fields(kind)
        required = [field.name for field in fields if field.default is attrs.NOTHING or not self._suffix]
        return {
            "type": "object",
            **({"description": inspect.cleandoc(kind.__doc__).replace("``", "`")} if kind.__doc__ else {}),
            "properties": {**more, **{field.name: self.of(field.type) for field in fields}},
            "required": list(dict.fromkeys([*more, *required])),
            **({"additionalProperties": False} if self._suffix else {}),
        }

    def _reference(self, kind: type) -> Json:
        name = kind.__name__ + self._suffix
        assert self._kinds.setdefault(name, kind) is kind, f"two types are named {name}"
        if name not in self._named:
            self._named[name] = self.record(kind)
        return {"$ref": f"#/components/schemas/{name}"}
