"""Artifacts on the board: images have a preview, every file has a download, and nothing in them runs."""

import struct
import zlib

import pytest
from playwright.sync_api import expect

import worksworn as ww
from tests.git.support import write
from tests.web.api.test_views import declaring

pytestmark = pytest.mark.full

SCRIPT = "<script>localStorage.ran = 'yes'; alert('ran')</script>"
CIRCLE = '<circle r="50" style="fill: teal"/>'
SVG = f'<svg xmlns="http://www.w3.org/2000/svg" width="120" height="60" onload="alert(1)">{SCRIPT}{CIRCLE}</svg>'
COLUMNS = "Region", "Quarter", "Invoices", "Reminders", "Outstanding", "Collected", "Responsible", "Remarks"
CELLS = "Northumberland", "2026 Q3", "12,480", "1,032", "48,200.50", "91 %", "Accounts", "Two customers paid late " * 3
TABLE = "\n".join("|".join(row) for row in (COLUMNS, ["--:"] * 7 + ["---"], CELLS))


def png(width):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header, rows = struct.pack(">IIBBBBB", width, 90, 8, 2, 0, 0, 0), (b"\0" + b"\x3f\x7c\xf0" * width) * 90
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")


def hand_in_files(board, files, **options):
    board.agents.acts["Export"] = declaring(lambda folder: write(folder, files), *files)
    if options.get("final_check", True):
        board.agents.acts["final-check"] = declaring(lambda folder: None, *files)
    return board.in_review(**options)


def saved(page, start):
    with page.expect_download() as download:
        start()
    return download.value.suggested_filename, download.value.path().read_bytes()


@pytest.mark.parametrize("options", [{}, {"git": False, "final_check": False}], ids=["git", "no git"])
def test_images_have_a_preview_and_every_artifact_is_downloaded_whole(board, visit, options):
    files = {"long.txt": b"a line\r\n" * 50_000, "out/shot é.png": png(1600), "data.bin": bytes(range(256))}
    task = hand_in_files(board, files, **options)
    page = visit(f"/tasks/{task.id}/review")

    expect(page.locator("#artifacts img")).to_have_js_property("naturalWidth", 1600)
    for path, content in files.items():
        link = page.get_by_title(f"Download {path}")
        assert saved(page, link.click) == (path.removeprefix("out/"), content)

    page.locator("#artifacts").get_by_role("link", name="data.bin", exact=True).click()
    expect(page.locator("#preview")).to_contain_text("it is not text")
    assert saved(page, page.get_by_role("link", name="Download").click) == ("data.bin", files["data.bin"])
    page.set_viewport_size({"width": 390, "height": 800})
    page.get_by_role("link", name="out/shot é.png").first.click()
    expect(page.locator("#preview img")).to_have_js_property("naturalWidth", 1600)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390

    first = page.locator("#preview img").get_attribute("src")
    files["out/shot é.png"] = png(200)
    board.engine.send(ww.RejectTask(task.id, "Smaller."))
    board.reaches(task.id, "review", 2)
    page.reload()
    expect(page.locator("#preview img")).to_have_js_property("naturalWidth", 200)
    assert page.locator("#preview img").get_attribute("src") != first


def test_a_script_in_an_svg_or_a_page_runs_neither_in_its_preview_nor_at_its_own_address(board, visit, problems):
    files = {"chart.svg": SVG, "page.html": f"<!doctype html>{SCRIPT}", "page.png": f"<!doctype html>{SCRIPT}"}
    task = hand_in_files(board, files)
    page = visit(f"/tasks/{task.id}/artifacts")
    expect(page.locator("#preview img")).to_have_js_property("naturalWidth", 120)

    for path, content in files.items():
        visit(f"/tasks/{task.id}/artifacts?path={path}")
        expect(page.locator("#preview pre")).to_contain_text(SCRIPT)
        address = board.url + page.get_by_role("link", name="Download").get_attribute("href")
        opened = saved(page, lambda address=address: page.evaluate("address => { location = address }", address))
        assert opened == (path, content.encode())

    def open_in_place(*dropped):
        def answer(route):
            response = route.fetch()
            route.fulfill(response=response, headers={k: v for k, v in response.headers.items() if k not in dropped})

        other = page.context.new_page()
        other.route("**/download?*", answer)
        other.goto(f"{board.url}/api/artifact/download?task_id={task.id}&path=chart.svg")
        expect(other.locator("circle")).to_have_css("fill", "rgb(0, 128, 128)")

    open_in_place("content-disposition")
    # Firefox reports that the file's policy also keeps out the site's icon.
    assert (page.evaluate("localStorage.ran"), [each for each in problems if "favicon" not in str(each)]) == (None, [])
    # Without both defences the same file does run, so the test can tell.
    open_in_place("content-disposition", "content-security-policy")
    page.wait_for_function("() => localStorage.ran")
    assert "ran" in problems
    problems.clear()


def test_a_wide_markdown_table_scrolls_on_a_phone_and_breaks_no_word(board, visit, tab):
    task = hand_in_files(board, {"report.md": f"# Report\n\n{TABLE}\n"})
    tab.set_viewport_size({"width": 390, "height": 800})

    for name in "review", "artifacts":
        page = visit(f"/tasks/{task.id}/{name}")
        lines = "cell => { const r = new Range(); r.selectNodeContents(cell); return r.getClientRects().length }"
        *short, long = (cell.evaluate(lines) for cell in page.locator(".prose :is(th, td)").all())
        assert (set(short), 1 < long < 6) == ({1}, True)
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        page.get_by_role("group", name="Table").press("ArrowRight")
        page.wait_for_function("() => document.querySelector('.prose .table').scrollLeft > 0")
