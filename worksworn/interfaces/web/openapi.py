"""The OpenAPI document, made from the types that the handlers parse and return, so that it cannot drift."""

import inspect
from collections.abc import Iterator, Mapping
from functools import cache
from importlib.metadata import version
from types import NoneType
from typing import Annotated, Any, get_args, get_origin

import attrs

from worksworn.interfaces.web.auth import HOOK
from worksworn.interfaces.web.endpoints import ENDPOINTS, HEADERS
from worksworn.interfaces.web.json_io import ErrorDocument
from worksworn.json_schema import SchemaGenerator

Json = dict[str, Any]

PATH = "/api/openapi.json"

_REVISION = {"type": "integer", "description": "The log's position. The view has all that was written up to it."}


@cache
def document() -> Json:
    named: Json = {}
    # A request may omit fields that have a default, and may have no other keys.
    inputs = SchemaGenerator(components=named, name_suffix="Input", forbid_extra_keys=True, class_docstrings=True)
    # A response always has every field, and a later version may add more.
    outputs = SchemaGenerator(components=named, all_required=True, class_docstrings=True)
    error = _content(outputs.schema(ErrorDocument))
    errors = {"4XX": {"description": "Refused.", **error}, "5XX": {"description": "A fault, as of storage.", **error}}
    paths = {
        path: {method.lower(): _operation(method, path, inputs, outputs, errors) for method in methods}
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


def _operation(method: str, path: str, inputs: SchemaGenerator, outputs: SchemaGenerator, errors: Json) -> Json:
    handler = ENDPOINTS[path][method]
    kinds = inspect.get_annotations(handler)
    operation: Json = {
        "operationId": handler.__name__,
        "description": inspect.getdoc(handler),
        "parameters": list(_parameters(kinds, inputs)),
        "responses": {"200": _success(kinds["return"], outputs), **errors},
    }
    if method == "PUT":
        body = inputs.object_schema(kinds["body"])
        body["properties"] |= {name: {"readOnly": True} for name in read_only(kinds)}
        operation["requestBody"] = {"required": True, **_content(body)}
    elif "body" in kinds:
        operation["requestBody"] = {"required": True, **_content(_body(kinds["body"], inputs))}
    if path == HOOK:
        operation["security"] = [{"webhook_token": []}]
    return operation


def _parameters(kinds: Json, schemas: SchemaGenerator) -> Iterator[Json]:
    if "id" in kinds:
        yield {"name": "id", "in": "path", "required": True, "schema": {"type": "string", "minLength": 1}}
    for header in (header for name, header in HEADERS.items() if name in kinds):
        yield {"name": header, "in": "header", "schema": {"type": "string"}}
    for field in attrs.fields(kinds["query"]) if "query" in kinds else ():
        # A query string has no null: such a value is left out.
        kind = get_args(field.type)[0] if NoneType in get_args(field.type) else field.type
        schema = {**schemas.schema(kind), **field.metadata.get("schema", {})}
        yield {"name": field.name, "in": "query", "required": field.default is attrs.NOTHING, "schema": schema}


def _body(kind: Any, schemas: SchemaGenerator) -> Json:
    kind = get_args(kind)[1]
    if not isinstance(kind, Mapping):
        return schemas.schema(kind)
    return {
        "oneOf": [
            {
                "title": name,
                "description": action.command.__doc__,
                **schemas.object_schema(action.body, type={"const": name}),
            }
            if action.command.__doc__
            else {"title": name, **schemas.object_schema(action.body, type={"const": name})}
            for name, action in kind.items()
        ]
    }


def _success(kind: Any, schemas: SchemaGenerator) -> Json:
    if get_origin(kind) is not Annotated:
        return {"description": "Done.", **_content(schemas.object_schema(kind, revision=_REVISION))}
    stream, item = get_args(kind)
    described = f"The `data` of each event is the JSON of {schemas.schema(item)['$ref']}."
    return {"description": described, "content": {stream.media_type: {"schema": {"type": "string"}}}}


def _content(schema: Json) -> Json:
    return {"content": {"application/json": {"schema": schema}}}
