"""Any declared artifact can be downloaded whole, in a form in which nothing can run."""

import hashlib
import os
import tracemalloc

import pytest

from tests.engine.agents import settle, step
from tests.git.support import write
from tests.web.api.test_views import declaring
from tests.web.client import address

PNG = b"\x89PNG\r\n\x1a\n\0\xff\r\n"
OTHER = "application/octet-stream"
ODD = 'a"; b\r\nSet-Cookie: c=\u202e\\é.txt'
FILES = {
    "out/shot.png": (PNG, "image/png"),
    "unnamed": (PNG, "image/png"),
    "chart.svg": (b"<?xml version='1.0'?>\n<svg><script>alert(1)</script></svg>", "image/svg+xml"),
    "page.html": (b"<svg><script>alert(1)</script></svg>", OTHER),
    "page.png": (b"<script>alert(1)</script>", OTHER),
    "empty": (b"", OTHER),
    ODD: (b"odd\r\n", OTHER),
}


def download(task, path, **more):
    return address("/api/artifact/download", task_id=task, path=path, **more)


@pytest.mark.parametrize("git", [True, False])
def test_a_declared_artifact_is_an_attachment_with_the_bytes_that_were_submitted(api, engine, agents, create, git):
    files = {name: content for name, (content, _) in FILES.items()}
    agents.acts["one"] = declaring(lambda folder: write(folder, {**files, "private": "no"}), *files)
    task = create(engine, step("one"), git=git, final_check=False)
    settle(engine)
    write(agents.of("one")[0].directory, {"out/shot.png": "changed later"} if not git else {})

    for name, (content, kind) in FILES.items():
        with api.open("GET", download(task, name)) as response:
            assert (response.status, response.read(), response.headers["Content-Type"]) == (200, content, kind)
        assert response.headers.get_content_disposition() == "attachment"
        assert response.headers.get_filename() == {
            "out/shot.png": "shot.png",
            ODD: 'a"; b_r_nSet-Cookie: c=_u202e_é.txt',
        }.get(name, name)
        assert response.headers["Content-Security-Policy"].startswith("sandbox; default-src 'none';")
        assert (response.headers["X-Content-Type-Options"], response.headers["Set-Cookie"]) == ("nosniff", None)
    assert api.refusal("GET", download(task, "empty"), headers={"Authorization": None}) == (401, "unauthorized")
    for path in "private", "README.md", "out", "../../config.toml", "out/../empty":
        assert api.refusal("GET", download(task, path)) == (404, "artifact_not_found")
    assert api.refusal("GET", download(task, "empty", subtask_id="another")) == (404, "artifact_not_found")
    described = api.get("/api/openapi.json")["paths"]["/api/artifact/download"]["get"]["responses"]["200"]["content"]
    assert {kind for _, kind in FILES.values()} <= set(described)

    saved = engine.artifact_file(task, "empty")
    saved.unlink()
    saved.symlink_to(engine.artifact_file(task, "unnamed"))
    assert api.refusal("GET", download(task, "empty")) == (404, "artifact_not_found")


def test_the_largest_artifact_is_sent_in_bounded_memory(api, engine, agents, create):
    content = os.urandom(1024 * 1024) * 32
    agents.acts["one"] = declaring(lambda folder: write(folder, {"big.bin": content}), "big.bin")
    task = create(engine, step("one"), git=False, final_check=False)
    settle(engine)

    tracemalloc.start()
    try:
        with api.open("GET", download(task, "big.bin")) as response:
            digest = hashlib.file_digest(response, "sha256")
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()

    assert digest.digest() == hashlib.sha256(content).digest()
    assert peak < 4_000_000
