"""A model server on loopback that follows a script. No real model is involved."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from attrs import evolve, field, frozen

from tests.real_agents.model_protocols import BY_PATH_ENDING, Request

KEY = "dummy"
LAST_WORDS = "That is all."


@frozen
class Failure:
    status: int
    error: dict
    headers: dict = field(factory=dict)


@frozen
class Model:
    origin: str
    requests: list[Request]


def scripted_model(script):
    """Serve the script on a free port.

    ``script`` takes the user's messages as one string, and returns the steps: each a text, a ``Call`` or a ``Failure``.
    """

    def answer(request):
        return next(iter(script("\n".join(request.prompts))[request.step :]), LAST_WORDS)

    return answering_model(answer)


def model_that_says(steps):
    """Serve these steps in order, whichever conversation asks, and take each from the list.

    A step may be a function of the request, which runs while the agent waits and returns the step.
    """

    def answer(request):
        step = steps.pop(0) if steps else LAST_WORDS
        return step(request) if callable(step) else step

    return answering_model(answer)


@contextmanager
def answering_model(answer):
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            path, body = self.path.partition("?")[0], self.rfile.read(int(self.headers["Content-Length"]))
            protocol = next((protocol for end, protocol in BY_PATH_ENDING.items() if path.endswith(end)), None)
            if protocol is None:
                return self.fail(Failure(404, {"message": f"nothing is served at {path}"}))
            if not any(KEY in value for value in self.headers.values()):
                return self.fail(Failure(401, {"message": "the user's key did not arrive"}))
            request = evolve(protocol.read(path, json.loads(body)), whole=body.decode())
            # A request without tools is a side request, such as one for a title.
            step = "A title"
            if request.tools:
                requests.append(request)
                step = answer(request)
            if isinstance(step, Failure):
                return self.fail(step)
            return self.send(200, {"Content-Type": "text/event-stream"}, protocol.answer(step, f"call_{request.step}"))

        def fail(self, failure):
            headers = {"Content-Type": "application/json", **failure.headers}
            self.send(failure.status, headers, json.dumps({"error": failure.error}))

        def send(self, status, headers, body):
            # A program that was terminated has closed the connection.
            with suppress(ConnectionError):
                self.send_response(status)
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body.encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield Model(f"http://127.0.0.1:{server.server_port}", requests)
        finally:
            server.shutdown()
