"""JSON in and out. Whatever goes wrong, the answer is the error document with a fitting status."""

import json
from collections.abc import Mapping
from typing import Any

import attrs
from attrs import frozen
from starlette.responses import Response

import worksworn as ww

LARGEST_NUMBER = 2**53

_STATUS = {
    "unauthorized": 401,
    "forbidden": 403,
    "foreign_host": 403,
    "foreign_origin": 403,
    "outside_roots": 403,
    "webhook_off": 404,
    "method_not_allowed": 405,
    "invalid_job_state": 409,
    "repo_unreachable": 409,
    "body_too_large": 413,
    "artifact_binary": 415,
}


@frozen
class Problem:
    code: str
    message: str


@frozen
class ErrorDocument:
    """``code`` is stable. After a 4xx status nothing has changed."""

    error: Problem


def fields_of(value: Any) -> dict[str, Any]:
    return attrs.asdict(value, recurse=False)


encode = json.JSONEncoder(default=fields_of, separators=(",", ":")).encode


def decode(body: bytes) -> Any:
    """Refuses with ``invalid_json``."""
    try:
        document = json.loads(body, parse_int=_whole_number, parse_constant=_no_number)
        # JSON can spell half of a surrogate pair, which no file name or argument of git can hold.
        json.dumps(document, ensure_ascii=False).encode(errors="surrogateescape")
    except (ValueError, RecursionError) as error:
        raise ww.Refused("invalid_json", f"the body is not JSON that can be used: {error}") from error
    return document


def _whole_number(text: str) -> int:
    if abs(number := int(text)) > LARGEST_NUMBER:
        raise ValueError(f"a number is past the limit of {LARGEST_NUMBER}")
    return number


def _no_number(text: str) -> None:
    raise ValueError(f"{text} is not a number")


def answer(document: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(encode(document), status, headers, "application/json")


def failure(error: ww.WorkswornError, headers: Mapping[str, str] | None = None) -> Response:
    status = status_of(error)
    challenge = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    return answer(ErrorDocument(Problem(error.code, error.message)), status, {**challenge, **(headers or {})})


def status_of(error: ww.WorkswornError) -> int:
    if not isinstance(error, ww.Refused):
        return _STATUS.get(error.code, 503 if isinstance(error, ww.StorageFault) and error.may_pass else 500)
    usual = 404 if error.code.endswith("not_found") else 400 if error.code.startswith("invalid_") else 409
    return _STATUS.get(error.code, usual)
