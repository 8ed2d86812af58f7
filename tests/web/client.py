"""An HTTP client that uses real sockets, and a server that runs on a thread of the test's process."""

import asyncio
import http.client
import json
import threading
from concurrent.futures import Future
from contextlib import contextmanager
from urllib.parse import urlencode, urlsplit

from jsonschema import Draft202012Validator

from worksworn.interfaces.web import openapi
from worksworn.interfaces.web.server import listening

TOKEN, WEBHOOK_TOKEN = "the-token", "the-webhook-token"


@contextmanager
def served(app):
    started = Future()

    async def serve():
        stop = asyncio.Event()
        async with listening(app) as url:
            started.set_result((url, asyncio.get_running_loop(), stop))
            await stop.wait()

    thread = threading.Thread(target=asyncio.run, args=[serve()])
    thread.start()
    url, loop, stop = started.result(60)
    client = Client(url)
    try:
        yield client
    finally:
        loop.call_soon_threadsafe(stop.set)
        thread.join()
        client.close()


class Client:
    """An API client that validates every JSON response against the OpenAPI document."""

    def __init__(self, url, token=TOKEN):
        self.url = url
        self.token = token
        self._connections = []

    def open(self, method, path, body=None, headers=None):
        """Send a request and return the unread response. A header whose value is ``None`` is omitted."""
        connection = http.client.HTTPConnection(urlsplit(self.url).netloc, timeout=60)
        self._connections.append(connection)
        headers = {"Authorization": f"Bearer {self.token}", **(headers or {})}
        data = json.dumps(body).encode() if isinstance(body, dict | list) else body
        connection.request(method, path, data, {name: value for name, value in headers.items() if value is not None})
        return connection.getresponse()

    def call(self, method, path, body=None, headers=None):
        with self.open(method, path, body, headers) as response:
            document = json.load(response)
        self._connections.pop().close()
        _check(method, urlsplit(path).path, response.status, document)
        return response.status, document

    def done(self, method, path, body=None, headers=None):
        status, document = self.call(method, path, body, headers)
        assert status == 200, document
        return document

    def refusal(self, method, path, body=None, headers=None):
        status, document = self.call(method, path, body, headers)
        return status, document.get("error", {}).get("code")

    def get(self, route, /, **query):
        return self.done("GET", address(route, **query))

    def act(self, type, **fields):
        return self.done("POST", "/api/action", {"type": type, **fields})

    def refused_act(self, type, **fields):
        return self.refusal("POST", "/api/action", {"type": type, **fields})

    def listen(self, path="/api/events", headers=None):
        return Listener(self.open("GET", path, headers=headers))

    def close(self):
        for connection in self._connections:
            connection.close()


class Listener:
    def __init__(self, response):
        assert (response.status, response.headers.get_content_type()) == (200, "text/event-stream")
        self.response = response
        self.first_id = int(self._frame()["id"])

    def _frame(self):
        frame = {}
        while (line := self.response.readline().decode()) != "\n":
            assert line, "the stream ended"
            name, _, value = line.rstrip("\n").partition(": ")
            frame[name] = value
        return frame

    def take(self, count):
        events = []
        while len(events) < count:
            if "data" in (frame := self._frame()):
                events.append(json.loads(frame["data"]))
                assert int(frame["id"]) == events[-1]["position"]
        return events


def address(route, /, **query):
    return f"{route}?{urlencode(query, doseq=True)}" if query else route


def _check(method, path, status, document):
    described = openapi.document()
    parts = path.split("/")
    route = "/".join([*parts[:3], "{id}", *parts[4:]]) if len(parts) > 3 and path not in described["paths"] else path
    schema = {"$ref": "#/components/schemas/ErrorDocument"}
    if status == 200:
        schema = described["paths"][route][method.lower()]["responses"]["200"]["content"]["application/json"]["schema"]
    Draft202012Validator({**schema, "components": described["components"]}).validate(document)
