"""Generates the OpenAPI document from the handlers' annotations, so that it always matches the API."""

import inspect
from collections.abc import Iterator, Mapping
from functools import cache
from importlib.metadata import version
from types import NoneType
from typing import Annotated, Any, get_args, get_origin

import attrs

from worksworn.interfaces.web.auth import WEBHOOK_PATH
from worksworn.interfaces.web.downloads import MEDIA_TYPES, Download
from worksworn.interfaces.web.endpoints import ENDPOINTS, HEADERS
from worksworn.interfaces.web.json_io import ErrorDocument
from worksworn.json_schema import SchemaGenerator, docstring_description

Json = dict[str, Any]

PATH = "/api/openapi.json"

_REVISION = {
    "type": "integer",
    "description": "A position in the log. The response reflects at least every event up to this position.",
}


@cache
def document() -> Json:
    """Return the OpenAPI 3.1 document. The result is cached, so do not modify it."""
    components: Json = {}
    # A request may omit fields that have a default, and may have no other keys.
    inputs = SchemaGenerator(components=components, name_suffix="Input", forbid_extra_keys=True, class_docstrings=True)
    # A response always has every field, and a later version may add more.
    outputs = SchemaGenerator(components=components, all_required=True, class_docstrings=True)
    error = _content(outputs.schema(ErrorDocument))
    errors = {
        "4XX": {"description": "The request was refused, and nothing has changed.", **error},
        "5XX": {"description": "Something failed on the server, such as storage, git or a code host.", **error},
    }
    paths = {
        path: {method.lower(): _operation(method, path, inputs, outputs, errors) for method in methods}
        for path, methods in ENDPOINTS.items()
    }
    responses = {"200": {"description": "The OpenAPI document.", **_content({"type": "object"})}, **errors}
    paths[PATH] = {
        "get": {"operationId": "openapi", "description": "Return this OpenAPI document.", "responses": responses}
    }
    bearer = {"type": "http", "scheme": "bearer"}
    return {
        "openapi": "3.1.0",
        "info": {"title": "worksworn", "version": version("worksworn")},
        "security": [{"token": []}],
        "paths": paths,
        "components": {"schemas": components, "securitySchemes": {"token": bearer, "webhook_token": bearer}},
    }


def read_only_keys(annotations: Json) -> list[str]:
    """Return the keys that a PUT's response has and its body does not.

    A PUT ignores these keys, so that a client can edit the response to a GET and send it back.
    """
    accepted = attrs.fields_dict(annotations["body"])
    return ["revision", *(name for name in attrs.fields_dict(annotations["return"]) if name not in accepted)]


def _operation(method: str, path: str, inputs: SchemaGenerator, outputs: SchemaGenerator, errors: Json) -> Json:
    handler = ENDPOINTS[path][method]
    annotations = inspect.get_annotations(handler)
    operation: Json = {
        "operationId": handler.__name__,
        "description": inspect.getdoc(handler),
        "parameters": list(_parameters(annotations, inputs)),
        "responses": {"200": _success(annotations["return"], outputs), **errors},
    }
    if method == "PUT":
        body = inputs.object_schema(annotations["body"])
        body["properties"] |= {name: {"readOnly": True} for name in read_only_keys(annotations)}
        operation["requestBody"] = {"required": True, **_content(body)}
    elif "body" in annotations:
        operation["requestBody"] = {"required": True, **_content(_body(annotations["body"], inputs))}
    if path == WEBHOOK_PATH:
        operation["security"] = [{"webhook_token": []}]
    return operation


def _parameters(annotations: Json, schemas: SchemaGenerator) -> Iterator[Json]:
    if "id" in annotations:
        yield {"name": "id", "in": "path", "required": True, "schema": {"type": "string", "minLength": 1}}
    for header in (header for name, header in HEADERS.items() if name in annotations):
        yield {"name": header, "in": "header", "schema": {"type": "string"}}
    for field in attrs.fields(annotations["query"]) if "query" in annotations else ():
        # A query string cannot express null, so an optional parameter is described by its other type.
        kind = get_args(field.type)[0] if NoneType in get_args(field.type) else field.type
        schema = {**schemas.schema(kind), **field.metadata.get("schema", {})}
        yield {"name": field.name, "in": "query", "required": field.default is attrs.NOTHING, "schema": schema}


def _body(kind: Any, schemas: SchemaGenerator) -> Json:
    kind = get_args(kind)[1] if get_origin(kind) is Annotated else kind
    if not isinstance(kind, Mapping):
        return schemas.schema(kind)
    return {
        "oneOf": [
            {
                "title": name,
                **docstring_description(action.command),
                **schemas.object_schema(action.body, type={"const": name}),
            }
            for name, action in kind.items()
        ]
    }


def _success(kind: Any, schemas: SchemaGenerator) -> Json:
    if kind is Download:
        return {"description": "The file's bytes.", "content": {media_type: {} for media_type in MEDIA_TYPES}}
    if get_origin(kind) is not Annotated:
        return {"description": "Success.", **_content(schemas.object_schema(kind, revision=_REVISION))}
    stream, item = get_args(kind)
    description = f"The `data` of each event is JSON that matches {schemas.schema(item)['$ref']}."
    return {"description": description, "content": {stream.media_type: {"schema": {"type": "string"}}}}


def _content(schema: Json) -> Json:
    return {"content": {"application/json": {"schema": schema}}}
