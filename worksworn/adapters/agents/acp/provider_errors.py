"""Tells apart the ways in which a provider fails. ACP has a code only for a failed login, so the rest is in words."""

import re
from typing import Literal

from acp import RequestError

from worksworn.domain import limits

ProviderFault = Literal["outage", "usage_limit", "no_credit", "unknown_model", "login_required"]

_AUTH_REQUIRED = -32000
# Qwen and the OpenAI client put the bare status in front of the provider's message.
_STATUS = r"(?:(?:status|code|error|http)\W{1,4}|'details': .)"

_WORDS: tuple[tuple[ProviderFault | None, str], ...] = (
    # This one mentions the login, which works again once the other process is done.
    ("outage", r"(?:process|session) is (?:already )?refreshing|token is being refreshed"),
    # Programs report these as a lost stream or a 500, and they would only come again.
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
    # OpenCode passes on the provider's words without their status. What is left by now is most often a 5xx.
    ("outage", r"^(?!.*(?:invalid|too long|too large|forbidden|permission)).*'errorName': 'APIError'"),
)
"""The first pattern that is found decides. None is for an error that is not the provider's."""
_RESETS = r"\bresets\b|will reset|(?:retry|try again) (?:in|at|after) |retryDelay|per.?minute|#token-limit"
"""Providers also speak of quotas and billing for a limit that a wait ends."""
_CODES: dict[int, ProviderFault] = {
    _AUTH_REQUIRED: "login_required",
    402: "no_credit",
    404: "unknown_model",
    408: "outage",
    429: "usage_limit",
    **dict.fromkeys(range(500, 600), "outage"),
}
"""Gemini gives the provider's HTTP status as the error's code."""


def words(error: Exception) -> str:
    data = error.data if isinstance(error, RequestError) else None
    return limits.excerpt(f"{error} {data}" if data else str(error), limits.ITEM)


def provider_fault(error: Exception) -> ProviderFault | None:
    """What kind of failure this is, if it is the provider's."""
    if not isinstance(error, RequestError):
        return None
    if error.code == 401:
        return "login_required"
    said = words(error)
    found = (fault for fault, pattern in _WORDS if re.search(pattern, said, re.I | re.S))
    fault = next(found, _CODES.get(error.code))
    return "usage_limit" if fault == "no_credit" and re.search(_RESETS, said, re.I) else fault
