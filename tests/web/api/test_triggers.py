import re
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest

import worksworn as ww
from tests.engine.agents import settle
from tests.web.client import WEBHOOK_TOKEN
from worksworn.adapters.log import SqliteLog
from worksworn.interfaces.web.schedules import Scheduler

SENDER = {"Authorization": f"Bearer {WEBHOOK_TOKEN}"}


def created(engine):
    return [engine.task(event.subject) for event in engine.events() if event.type == "task.created"]


def test_the_webhook_is_off_until_it_has_a_token_and_takes_no_other(serve, engine):
    for headers in {}, SENDER, {"Authorization": None}:
        assert serve(engine).refusal("POST", "/api/hook", {"title": "T"}, headers) == (404, "webhook_off")
    api = serve(engine, webhook_token=WEBHOOK_TOKEN)
    for headers in {}, {"Authorization": None}:
        assert api.refusal("POST", "/api/hook", {"title": "T"}, headers) == (401, "unauthorized")
    assert engine.position == 0


def test_a_redelivery_creates_nothing_even_after_a_restart(serve, start, engine):
    def deliver(api, key):
        return api.done("POST", "/api/hook", {"title": "Fix the build"}, {**SENDER, "Idempotency-Key": key})["task_id"]

    first, second = (serve(opened, webhook_token=WEBHOOK_TOKEN) for opened in (engine, start()))
    first.act("create_task", request_id="k1", title="The user's")

    assert deliver(first, "k1") == deliver(first, "k1") == deliver(second, "k1") != deliver(second, "k2")
    changed = second.refusal("POST", "/api/hook", {"title": "Else"}, {**SENDER, "Idempotency-Key": "k1"})
    assert changed == (409, "request_id_reused")
    assert [task.origin for task in created(engine)] == [None, "webhook", "webhook"]


def test_the_webhook_takes_listed_fields_only_and_confirms_nothing(serve, engine, agents):
    api = serve(engine, webhook_token=WEBHOOK_TOKEN)
    for extra in {"confirm": True}, {"checks": ["true"]}, {"approval_policy": "allow"}, {"agent": "x"}, {"git": False}:
        assert api.refusal("POST", "/api/hook", {"title": "T", **extra}, SENDER) == (400, "invalid_delivery")
    assert api.refusal("POST", "/api/hook", {"title": "T", "workspace": ".."}, SENDER) == (403, "outside_roots")

    api.done("POST", "/api/hook", {"title": "T", "permission": "workspace-write", "auto_start": True}, SENDER)
    settle(engine)

    assert [item.kind for item in engine.inbox()] == ["confirmation"]
    assert {event.actor for event in engine.events()} <= {"system", "agent"}
    assert not any(session.writes for session in agents.sessions)


class Server:
    """Runs schedules on a clock that the test controls."""

    def __init__(self, engine, workspace, at):
        self.engine, self.reports = engine, []
        self._time = datetime.fromisoformat(at).timestamp()
        self._scheduler = Scheduler(engine, workspace, self.reports.append, lambda: self._time)

    def tick(self, at):
        self._time = datetime.fromisoformat(at).timestamp()
        self._scheduler.fire_due()

    def run_until(self, at):
        while self._time < datetime.fromisoformat(at).timestamp():
            self._time += 45
            self._scheduler.fire_due()

    def fired(self):
        return [task.correlation_id for task in created(self.engine)]


@pytest.fixture
def server(start, project):
    def server(cron, at, timezone="UTC", title="Tidy", others=None, **options):
        schedule = ww.Schedule(cron=cron, timezone=timezone, title=title, git=False)
        return Server(start(schedules={**(others or {}), "tidy": schedule}, **options), project, at)

    return server


def test_a_schedule_names_the_folder_of_its_tasks(server, project):
    (project / "api").mkdir()
    lint = ww.Schedule(cron="0 8 * * *", timezone="UTC", title="Lint", folder="./api/")
    running = server("0 9 * * *", "2027-01-04T07:59:30Z", others={"lint": lint})
    running.tick("2027-01-04T08:00:00Z")
    assert [task.folder for task in created(running.engine)] == ["api"]


def test_a_minute_fires_once_among_racing_servers_and_restarts(server):
    racing = [server("0 9 * * *", "2027-01-04T08:59:30Z") for _ in range(4)]
    racing[0].tick("2027-01-04T08:59:59Z")
    assert racing[0].fired() == []

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda one: one.tick("2027-01-04T09:00:00Z"), racing))
    restarted = server("0 9 * * *", "2027-01-04T09:00:20Z", title="Reworded meanwhile")
    restarted.tick("2027-01-04T09:00:21Z")

    (task,) = created(restarted.engine)
    assert (task.title, task.origin, task.correlation_id) == ("Tidy", "schedule/tidy", "2027-01-04T09:00Z")
    assert task.confirmation is not None
    assert [one.reports for one in (*racing, restarted)] == [[]] * 5


def test_minutes_from_before_the_start_are_not_made_up_but_its_own_minute_counts(server):
    late = server("* * * * *", "2027-01-04T09:05:59Z")
    late.tick("2027-01-04T09:05:59Z")

    assert late.fired() == ["2027-01-04T09:05Z"]


def test_a_server_that_slept_makes_up_the_last_hour_and_says_what_it_skips(server):
    slept = server("0,30 * * * *", "2027-01-04T08:59:00Z")
    slept.tick("2027-01-05T09:10:00Z")

    assert slept.fired() == ["2027-01-05T08:30Z", "2027-01-05T09:00Z"]
    assert ["skipped" in report for report in slept.reports] == [True]

    yearly = server("0 0 1 1 *", "2027-01-04T08:59:00Z")
    yearly.tick("2027-01-05T09:10:00Z")
    assert yearly.reports == []


@pytest.mark.parametrize(
    ("cron", "day", "since", "times"),
    [
        ("30 2 * * *", "2027-03-28", "00:00", ["01:00"]),
        ("30 2 * * *", "2027-10-31", "00:00", ["00:30"]),
        ("30 2 * * *", "2027-10-31", "01:10", []),
        ("30 * * * *", "2027-03-28", "00:00", ["00:30", "01:30", "02:30"]),
        ("30 * * * *", "2027-10-31", "00:00", ["00:30", "01:30", "02:30"]),
    ],
)
def test_a_change_of_the_clocks_neither_drops_nor_doubles_a_run(server, cron, day, since, times):
    berlin = server(cron, f"{day}T{since}Z", "Europe/Berlin")
    berlin.run_until(f"{day}T03:00Z")

    assert berlin.fired() == [f"{day}T{time}Z" for time in times]


@pytest.mark.parametrize(
    ("zone", "cron", "since", "until", "fired"),
    [
        ("America/Santiago", "*/30 0 * * SUN", "2027-09-05T02:00Z", "2027-09-05T06:00Z", []),
        ("America/Santiago", "0 0 * * SUN", "2027-09-05T02:00Z", "2027-09-05T06:00Z", ["2027-09-05T04:00Z"]),
        ("Australia/Lord_Howe", "0 */2 * * *", "2027-04-03T14:00Z", "2027-04-03T16:00Z", ["2027-04-03T15:30Z"]),
        ("Pacific/Chatham", "0 */2 * * *", "2027-09-25T14:00Z", "2027-09-25T15:00Z", ["2027-09-25T14:15Z"]),
    ],
)
def test_clocks_that_change_at_midnight_or_off_the_hour_are_followed_too(server, zone, cron, since, until, fired):
    abroad = server(cron, since, zone)
    abroad.run_until(until)

    assert abroad.fired() == fired


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"cron": "0 0 */31 2 1#5"}, "never due"),
        ({"cron": "61 * * * *"}, "Bad minute"),
        ({"cron": "* * * * * *"}, "five fields"),
        ({"cron": "0 0 31 2 *"}, "Bad day"),
        ({"timezone": "Mars/Olympus"}, "not a time zone"),
        ({"timezone": "../UTC"}, "not a time zone"),
        ({"timezone": "Europe"}, "not a time zone"),
        ({"workspace": "missing"}, "missing.* does not exist"),
        ({"title": ""}, "title .*empty"),
    ],
)
def test_a_bad_schedule_is_reported_and_the_rest_run(server, fields, expected):
    bad = ww.Schedule(**{"cron": "* * * * *", "timezone": "UTC", "title": "Bad", **fields})
    both = server("* * * * *", "2027-01-04T09:00:00Z", others={"bad": bad})
    both.tick("2027-01-04T09:00:01Z")
    both.tick("2027-01-04T09:00:02Z")

    (report,) = both.reports
    assert "'bad'" in report
    assert re.search(expected, report)
    assert [task.title for task in created(both.engine)] == ["Tidy"]


def test_a_minute_that_storage_refused_is_tried_again(server, tmp_path):
    class Log(SqliteLog):
        full = True

        def append(self, *arguments):
            if self.full:
                raise ww.StorageFault("storage_failed", "the disk is full")
            return super().append(*arguments)

    log = Log(tmp_path / "home")
    daily = server("0 9 * * *", "2027-01-04T09:00:00Z", log=log)
    daily.run_until("2027-01-04T09:05:00Z")
    log.full = False
    daily.run_until("2027-01-04T09:10:00Z")

    assert (daily.fired(), len(daily.reports)) == (["2027-01-04T09:00Z"], 1)
