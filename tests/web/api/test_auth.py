import json
from http.cookies import SimpleCookie

import pytest

from tests.support import refused
from tests.web.client import TOKEN, WEBHOOK_TOKEN
from worksworn.interfaces.web import openapi, pages
from worksworn.interfaces.web.app import create_app

CREATE = {"type": "create_task", "title": "Export"}


def signed_in(api):
    response = api.open("GET", f"/?token={TOKEN}", headers={"Authorization": None})
    return {"Authorization": None, "Cookie": response.headers["Set-Cookie"].partition(";")[0]}


@pytest.mark.parametrize(
    "given", [None, "Bearer ", "Bearer wrong", "Bearer é", f"Basic {TOKEN}", f"Bearer {WEBHOOK_TOKEN}"]
)
def test_no_route_answers_without_the_token(serve, engine, given):
    api = serve(engine, webhook_token=WEBHOOK_TOKEN)
    routes = [(method.upper(), path) for path, methods in openapi.document()["paths"].items() for method in methods]
    routes.remove(("POST", "/api/hook"))

    for method, path in *routes, ("GET", "/"), ("GET", "/?token=wrong"), ("POST", f"/api/action?token={TOKEN}"):
        assert api.refusal(method, path, CREATE, {"Authorization": given}) == (401, "unauthorized"), path
    assert engine.position == 0


def test_a_browser_that_is_signed_out_or_lost_gets_a_page_and_a_script_the_error_document(serve, engine, project):
    api = serve(engine, pages=pages.routes(engine, project))
    signed_out = {"Accept": "text/html,*/*", "Authorization": None}

    for path, headers, status, words in (
        ("/inbox", signed_out, 401, "Open the link that <code>worksworn serve</code> printed"),
        ("/nothing", {"Accept": "text/html"}, 404, "Page not found"),
    ):
        response = api.open("GET", path, headers=headers)
        assert (response.status, response.headers.get_content_type()) == (status, "text/html")
        assert words.lower() in response.read().decode().lower()
    assert [api.open("GET", f"/static/{name}", headers=signed_out).status for name in ("base.css", "api.js")] == [
        200,
        401,
    ]
    assert api.refusal("GET", "/api/state", headers=signed_out) == (401, "unauthorized")


def test_the_link_moves_its_token_into_a_cookie_that_scripts_cannot_read(api):
    response = api.open("GET", f"/api/inbox?limit=1&token={TOKEN}", headers={"Authorization": None})

    (cookie,) = SimpleCookie(response.headers["Set-Cookie"]).values()
    assert (response.status, response.headers["Location"]) == (303, "/api/inbox?limit=1")
    assert (cookie["httponly"], cookie["samesite"]) == (True, "strict")
    assert api.done("GET", "/api/inbox", headers=signed_in(api))["total"] == 0
    assert api.refusal("GET", "/api/inbox", headers={"Authorization": f"Bearer {cookie.value}"})[0] == 401


@pytest.mark.parametrize("path", ["//example.invalid/", "/%5Cexample.invalid", "/%2Fexample.invalid"])
def test_the_link_never_leads_to_another_site(api, path):
    location = api.open("GET", f"{path}?token={TOKEN}").headers["Location"]

    assert location[0] == "/"
    assert location[1] not in "/\\"


def test_a_write_with_the_cookie_must_come_from_the_board_itself(api, engine):
    cookie = signed_in(api)

    for origin in None, "null", "http://127.0.0.1:1", "https://example.invalid", f"{api.url}.example.invalid":
        assert api.refusal("POST", "/api/action", CREATE, {**cookie, "Origin": origin}) == (403, "foreign_origin")
    assert engine.position == 0
    assert api.done("POST", "/api/action", CREATE, {**cookie, "Origin": api.url})["task_id"]


def test_the_token_does_not_excuse_a_foreign_origin_or_host(api):
    assert api.refusal("GET", "/api/state", headers={"Origin": "https://example.invalid"}) == (403, "foreign_origin")
    for host in "example.invalid", "localhost.example.invalid", "example.invalid@localhost", "192.0.2.1", "":
        assert api.refusal("GET", "/api/state", headers={"Host": host}) == (403, "foreign_host"), host
    for host in "localhost:9", "LOCALHOST", "[::1]:9":
        api.done("GET", "/api/state", headers={"Host": host})


def test_an_application_for_every_address_takes_any_address_but_no_foreign_name(serve, engine):
    api = serve(engine, host="0.0.0.0")

    api.done("GET", "/api/state", headers={"Host": "192.0.2.1:8377"})
    assert api.refusal("GET", "/api/state", headers={"Host": "example.invalid:8377"}) == (403, "foreign_host")


@pytest.mark.parametrize("chunked", [False, True])
def test_a_body_may_have_64_kib_and_no_more(api, engine, chunked):
    def body(size):
        data = json.dumps(CREATE).encode().ljust(size)
        return iter([data[:100], data[100:]]) if chunked else data

    for size in 64 * 1024 + 1, 8 * 1024 * 1024:
        assert api.refusal("POST", "/api/action", body(size), {"Connection": "close"}) == (413, "body_too_large")
    assert engine.position == 0
    api.done("POST", "/api/action", body(64 * 1024))


def test_a_huge_body_is_refused_before_it_is_sent(api):
    assert api.refusal("POST", "/api/action", b"", {"Content-Length": str(10**12)}) == (413, "body_too_large")


@pytest.mark.parametrize("headers", [{}, {"Authorization": None}])
@pytest.mark.parametrize("path", ["/api/state", "/api/events", "/nowhere"])
def test_every_answer_forbids_inline_scripts_and_other_sites(api, path, headers):
    sent = api.open("GET", path, headers=headers).headers

    policy = dict(part.strip().split(" ", 1) for part in sent["Content-Security-Policy"].split(";"))
    assert (policy["default-src"], policy["frame-ancestors"]) == ("'none'", "'none'")
    assert set(policy.values()) == {"'none'", "'self'"}
    assert (sent["X-Content-Type-Options"], sent["Access-Control-Allow-Origin"]) == ("nosniff", None)


@pytest.mark.parametrize(("token", "webhook"), [("", None), ("two words", None), ("a", ""), ("same", "same")])
def test_an_empty_unsendable_or_shared_token_is_refused_at_the_start(engine, project, token, webhook):
    refused("invalid_token", create_app, engine, project, token=token, webhook_token=webhook)
