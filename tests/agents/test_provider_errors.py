"""How each kind of provider failure is classified, using the error messages of the five supported programs."""

import attrs
import pytest
from acp import RequestError

from tests.agents.support import BRIEF
from tests.agents.test_acp_agent import SUBMIT, AcpSession
from worksworn.adapters.agents.acp.provider_errors import provider_fault


def plain(message, code=-32603):
    return RequestError(code, message)


def claude(kind, message):
    return RequestError(-32603, f"Internal error: {message}", {"errorKind": kind})


def codex(message, info=None):
    return RequestError(-32603, "Internal error", {"message": message, **({"codexErrorInfo": info} if info else {})})


def gemini(status, message):
    return RequestError(status, message)


def opencode(message, name="APIError"):
    return RequestError(-32603, f"Internal error: {message}", {"service": "session", "errorName": name})


def qwen(message):
    return RequestError(-32603, "Internal error", {"details": message})


NO_SUCH_MODEL = "The model `usual` does not exist or you do not have access to it."
BILLING = "You exceeded your current quota, please check your plan and billing details."
ERRORS = {
    "outage": [
        claude("server_error", "API Error: 529 Overloaded. This is a server-side issue, usually temporary"),
        claude("server_error", "API Error: 503 authentication service is down"),
        claude("overloaded", "Try again"),
        claude("unknown", "API Error: Connection error."),
        claude("unknown", "API Error: API returned an empty or malformed response (HTTP 200)"),
        claude("authentication_failed", "Failed to refresh OAuth token: another Claude Code process is refreshing it"),
        plain("Could not refresh your login because another Claude Code process is refreshing it", -32000),
        codex("Selected model is at capacity. Please try a different model."),
        codex("We\u2019re currently experiencing high demand, which may cause temporary errors."),
        codex("unexpected status 529 <unknown status code>: Oops"),
        codex("stream disconnected before completion: error sending request"),
        codex("exceeded retry limit, last status: 502"),
        gemini(503, "The model is overloaded. Please try again later."),
        gemini(500, '{"error":{"message":"oops"}}'),
        opencode("oops"),
        opencode("Cannot connect to API: Unable to connect."),
        qwen("500 oops"),
        qwen("Connection error."),
        qwen("terminated"),
        qwen("Premature close"),
        qwen("Request timeout after 60s"),
        claude("unknown", "API Error: Stream idle timeout"),
        gemini(503, "The authentication service is temporarily unavailable"),
        gemini(500, "exception TypeError: fetch failed sending request"),
        plain("read ECONNRESET"),
        plain("socket hang up"),
        plain("504 Gateway Timeout"),
        plain("Internal error: 502 upstream failed"),
        plain("HTTP 500: Internal Server Error"),
    ],
    "usage_limit": [
        claude("rate_limit", "API Error: Request rejected (429) · no"),
        codex("You've hit your usage limit. Upgrade to Pro, or purchase more credits", "usageLimitExceeded"),
        gemini(429, "Slow down"),
        gemini(429, "Resource has been exhausted (e.g. check quota)."),
        plain("You exceeded your current quota"),
        gemini(429, f'{BILLING} "retryDelay":"23s"'),
        qwen(f"429 {BILLING} For details, see: error-code#token-limit"),
        claude("rate_limit", "You're out of extra usage · resets 5pm"),
        plain("API Error: 429"),
        plain("You've hit your usage limit"),
    ],
    "no_credit": [
        claude("billing_error", "Credit balance is too low"),
        claude("unknown", "API Error: 402 Pay"),
        claude("rate_limit", f"API Error: Request rejected (429) · {BILLING}"),
        claude("rate_limit", "You're out of usage credits. Switch to another model"),
        codex("Quota exceeded. Check your plan and billing details.", "usageLimitExceeded"),
        codex("Your workspace is out of credits. Add credits to continue.", "usageLimitExceeded"),
        codex("You hit your spend cap set in your workspace.", "usageLimitExceeded"),
        codex("To use Codex with your ChatGPT plan, upgrade to Plus", "usageLimitExceeded"),
        gemini(402, "Pay"),
        gemini(429, "You have exhausted your daily quota on this model."),
        opencode("Insufficient Balance"),
        qwen("402 Pay"),
        plain("403 Forbidden: organization has been disabled"),
        qwen("429 Free allocated quota exceeded."),
        qwen("403 The free tier of the model has been exhausted."),
        claude("unknown", "You have reached your specified API usage limits."),
        plain("status 429: insufficient_quota, check your billing"),
    ],
    "unknown_model": [
        claude("model_not_found", "There's an issue with the selected model (x). It may not exist"),
        codex(NO_SUCH_MODEL),
        codex("The 'x' model is not supported when using Codex with a ChatGPT account."),
        gemini(404, "models/x is not found for API version v1beta"),
        gemini(404, "No"),
        opencode(NO_SUCH_MODEL),
        opencode("x is not a valid model ID"),
        opencode("model: x"),
        plain("model: claude-nope not_found_error 404"),
        qwen("400 Model Not Exist"),
        opencode("x/y", "ProviderModelNotFoundError"),
        qwen(f"404 {NO_SUCH_MODEL}"),
    ],
    "login_required": [
        plain("Authentication required: set a quota project", -32000),
        plain("No", -32000),
        gemini(401, "No"),
        gemini(401, "No quota for this key"),
        gemini(500, "API key not valid"),
        opencode("Incorrect API key provided"),
        plain("Not logged in"),
        plain("unexpected status 401"),
    ],
    None: [
        plain("write failed: disk quota exceeded"),
        plain("context limit reached at 401 messages"),
        plain("TypeError at main.js:429:1"),
        plain("TypeError at main.js:503:1"),
        plain("Internal error"),
        claude("invalid_request", "Prompt is too long: 500123 tokens"),
        gemini(400, "Bad request"),
        gemini(500, "disk quota exceeded"),
        codex("stream disconnected before completion: Your input exceeds the context window of this model."),
        opencode("Invalid value for 'tools'"),
        ConnectionError("connection lost"),
    ],
}


@pytest.mark.parametrize(
    ("error", "fault"), [(error, fault) for fault, errors in ERRORS.items() for error in errors], ids=str
)
def test_each_error_is_known_for_what_it_is(error, fault):
    assert provider_fault(error) == fault


def test_a_quota_that_says_when_it_resets_is_a_usage_limit(tmp_path):
    ended = AcpSession(tmp_path, [["fail", 429, f"{BILLING} Please retry in 23s."]]).run()
    assert (ended.ending, ended.resume_at is not None) == ("usage_limit", True)


@pytest.mark.parametrize("when", ["start", "turn"])
def test_an_outage_ends_the_session_with_the_providers_words(tmp_path, when):
    fails = [["fail", -32603, "API Error: 529", {"errorKind": "server_error"}]]
    ended = AcpSession(tmp_path, fails, start=fails if when == "start" else []).run()
    assert (ended.ending, ended.detail) == ("outage", "API Error: 529 {'errorKind': 'server_error'}")


@pytest.mark.parametrize(
    ("said", "code", "advice"),
    [
        ("Credit balance is too low", "no_credit", "`worksworn edit t1 --agent NAME`"),
        (NO_SUCH_MODEL, "unknown_model", "`worksworn edit t1 --model NAME`"),
    ],
)
def test_a_fault_that_no_wait_ends_is_refused_with_its_cause_and_what_to_do(tmp_path, said, code, advice):
    refusal = AcpSession(tmp_path, [["fail", -32603, said]]).refusal()
    assert (refusal.code, advice in refusal.message) == (code, True)
    assert refusal.message.endswith(f"It said: {said}")


def test_a_refusal_ends_the_session_with_the_models_words_and_no_reminder(tmp_path):
    session = AcpSession(tmp_path, [["say", "I cannot "], ["say", "help."], ["stop", "refusal"]], [SUBMIT])
    ended = session.run()
    assert (ended.ending, ended.detail) == ("refusal", "The model refused the job. It said: I cannot help.")
    assert (session.heard("prompt"), session.usage.tokens) == (["Do the job."], 30)


def test_a_refusal_of_the_reminder_is_a_refusal_too(tmp_path):
    ended = AcpSession(tmp_path, [], [["stop", "refusal"]]).run()
    assert (ended.ending, ended.detail) == ("refusal", "The model refused the job, and gave no reason.")


def test_a_coordinator_tells_the_user_of_a_refused_message_and_takes_the_next(tmp_path):
    session = AcpSession(tmp_path, [SUBMIT], [["stop", "refusal"]], [["say", "Yes."]])
    messages, said = ["Something bad", "Something good"], []

    async def next_prompt():
        return messages.pop(0) if messages else None

    async def say(text):
        said.append(text.strip())

    ended = session.run(brief=attrs.evolve(BRIEF, role="coordinator"), next_prompt=next_prompt, say=say)
    assert (ended.ending, said) == ("finished", ["The model refused that message.", "Yes."])
