"""Classifies the errors of a model provider.

ACP has an error code only for a failed login, so the other failures are recognized by their text.
"""

import re
from typing import Literal

from acp import RequestError

from worksworn.domain import limits

ProviderFault = Literal["outage", "usage_limit", "no_credit", "unknown_model", "login_required"]

_AUTH_REQUIRED = -32000
# Matches what precedes an HTTP status. Qwen and the OpenAI client put the bare status before the provider's message.
_STATUS = r"(?:(?:status|code|error|http)\W{1,4}|'details': .)"

_PATTERNS: tuple[tuple[ProviderFault | None, str], ...] = (
    # This error mentions the login, but it clears as soon as the other process has refreshed the token.
    ("outage", r"(?:process|session) is (?:already )?refreshing|token is being refreshed"),
    # Programs report these as a lost stream or an HTTP 500, but a retry would fail the same way.
    (None, r"(?:disk|storage).quota|context.(?:length|window|limit)|(?:prompt|input) is too (?:long|large)"),
    ("login_required", r"quota.project"),
    (
        "no_credit",
        r"billing.error|account.on.hold|billing details|credit balance|insufficient.(?:quota|balance|credit|funds)|"
        r"(?:out of|no|requires(?: more)?) (?:usage |extra )?(?:credits?|usage)\b|spend(?:ing)? cap|payment required|"
        r"(?:quota|free tier)[\w ]{0,30} exhausted|exhausted (?:your )?(?:daily )?quota|free allocated quota|"
        r"specified API usage limit|key limit exceeded|in good standing|plan, upgrade|"
        rf"(?:account|organi[sz]ation) (?:has been|is|was) (?:disabled|suspended|deactivated)|{_STATUS}402\b",
    ),
    (
        "unknown_model",
        r"model.?not.?(?:found|exist)|(?:unknown|invalid|unsupported|no such|not a valid) model|"
        r"issue with the selected model|\bmodel\b.{0,100}(?:does not exist|is not supported when)|"
        r"\bmodels?[ /:]+\S+ (?:is |was )?not found|(?:^|error: |': .)model: |"
        r"requested entity was not found|no endpoints found",
    ),
    (
        "usage_limit",
        r"(?:rate|usage|weekly|daily).?limit|hit your limit|quota|too many requests|resource.exhausted|"
        rf"{_STATUS}429\b",
    ),
    ("outage", rf"server_error|internal server error|transport_lost|{_STATUS}(?:5\d\d|408)\b"),
    (
        "outage",
        r"overloaded|at capacity|high demand|(?:service|temporarily) unavailable|bad gateway|"
        r"(?:gateway|request|idle|connect) timed?.?out|(?:cannot|unable to|could not|failed to) connect|"
        r"(?:connection|network) (?:error|failed|failure|reset|refused|closed|lost)|lost connection|fetch failed|"
        r"error sending request|socket (?:hang|conn)|premature close|other side closed|(?:^|: '?)terminated\b|"
        r"stream (?:disconnected|ended)|reading the server response|malformed response|"
        r"\b(?:ECONN[A-Z]+|ETIMEDOUT|ENOTFOUND|EAI_AGAIN|E(?:NET|HOST)UNREACH)\b",
    ),
    (
        "login_required",
        rf"api.?key|authenticat|unauthori[sz]ed|\blog(?:ged)?.?in\b|token (?:has |is )?expired|{_STATUS}401\b",
    ),
    # OpenCode forwards the provider's message without its HTTP status. An error that matched nothing above is usually a
    # 5xx.
    ("outage", r"^(?!.*(?:invalid|too long|too large|forbidden|permission)).*'errorName': 'APIError'"),
)
"""Patterns in order of precedence: the first match wins. None marks an error that is not the provider's."""
_TEMPORARY_LIMIT = r"\bresets\b|will reset|(?:retry|try again) (?:in|at|after) |retryDelay|per.?minute|#token-limit"
"""Signs of a temporary limit. Providers mention quotas and billing for those too, not only for lack of credit."""
_FAULT_BY_CODE: dict[int, ProviderFault] = {
    _AUTH_REQUIRED: "login_required",
    402: "no_credit",
    404: "unknown_model",
    408: "outage",
    429: "usage_limit",
    **dict.fromkeys(range(500, 600), "outage"),
}
"""The fallback if no pattern matches. Gemini uses the provider's HTTP status as the JSON-RPC error code."""


def error_text(error: Exception) -> str:
    """Return the error's message and any attached data, truncated."""
    data = error.data if isinstance(error, RequestError) else None
    return limits.excerpt(f"{error} {data}" if data else str(error), limits.ITEM)


def provider_fault(error: Exception) -> ProviderFault | None:
    """Return the kind of provider failure, or None if the error did not come from the provider."""
    if not isinstance(error, RequestError):
        return None
    if error.code == 401:
        return "login_required"
    text = error_text(error)
    found = (fault for fault, pattern in _PATTERNS if re.search(pattern, text, re.I | re.S))
    fault = next(found, _FAULT_BY_CODE.get(error.code))
    return "usage_limit" if fault == "no_credit" and re.search(_TEMPORARY_LIMIT, text, re.I) else fault
