"""Runs the contract tests as a library user would, to check that they fail a wrong adapter and explain why."""

import subprocess
import sys
from xml.etree import ElementTree

import pytest

from tests.support import ROOT
from worksworn import ports
from worksworn.testing import contracts

CAUGHT_BY = {
    "EventLog": "test_a_stream_that_was_only_read_and_moved_stores_nothing",
    "Views": "test_an_update_from_another_checkpoint_changes_nothing",
    "Leases": "test_the_last_renewal_counts_for_the_keys_given",
    "Files": "test_an_artifact_is_a_copy_that_outlives_its_source",
    "Processes": "test_an_earlier_process_whose_pid_was_reused_is_gone",
    "Repositories": "test_a_branch_of_ours_is_deleted_only_once_its_commits_are_kept",
    "Worktrees": "test_work_that_is_not_kept_is_saved_under_the_same_ref_each_time",
    "Integrator": "test_what_has_landed_is_answered_from_the_repository",
    "Checks": "test_a_check_that_is_stopped_has_not_passed_and_leaves_no_process",
    "CodeHosts": "test_a_push_drops_no_commit_and_passes_no_protection",
    "Agents": "test_cancelling_stops_it_and_leaves_no_process",
    "Relay": "test_a_delivery_that_is_cancelled_gives_no_answer_and_the_next_item_is_answered",
    "Notifier": "test_what_cannot_be_said_is_a_fault_and_can_be_said_later",
    "Clock": "test_it_counts_seconds_since_1970",
    "Scheduler": "test_no_number_of_blocked_calls_holds_up_another",
}


def run_pytest(folder, *arguments):
    options = ("-q", "--tb=line", "-p", "no:cacheprovider", "--disable-plugin-autoload", f"--basetemp={folder}/temp")
    command = [sys.executable, "-m", "pytest", *options, *map(str, arguments)]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_every_port_has_a_contract():
    protocols = {name for name, kind in vars(ports).items() if getattr(kind, "_is_protocol", False) is True}
    # These protocols are optional extensions of a port, not ports themselves.
    required = protocols - {
        "Protocol",
        "AgentCatalog",
        "CaseResults",
        "CodeAgents",
        "CommitFiles",
        "CommitMessages",
        "HandIns",
        "IndexedViews",
        "Landings",
        "MixedCommits",
        "ModelCatalog",
        "MovableLog",
        "SecretScans",
    }
    assert required == set(CAUGHT_BY) == {name.removesuffix("Contract") for name in contracts.__all__} - {"drivers"}


def test_a_wrong_adapter_fails_each_contract_at_the_promise_that_it_breaks(tmp_path):
    tests = [f"{ROOT}/tests/kit/wrong_adapters.py::Test{port}::{test}" for port, test in CAUGHT_BY.items()]
    done = run_pytest(tmp_path, "--junit-xml=report.xml", *tests)

    failures = {
        case.get("classname").rpartition(".Test")[2]: failure.get("message")
        for case in ElementTree.parse(tmp_path / "report.xml").iter("testcase")
        for failure in case.iter("failure")
    }
    assert failures.keys() == CAUGHT_BY.keys(), done.stdout
    # Only an assertion that pytest has rewritten shows what it compared.
    assert all("assert " in message or "DID NOT RAISE" in message for message in failures.values()), failures


@pytest.mark.parametrize(("mistake", "code"), [("", 0), ("key.startswith(prefix)", 1)], ids=["right", "wrong"])
def test_an_adapter_outside_the_package_is_verified_in_under_30_lines(tmp_path, mistake, code):
    example = (ROOT / "examples/verify_my_adapter.py").read_text()
    (tmp_path / "mine.py").write_text(example.replace(mistake, "prefix in key") if mistake else example)

    done = run_pytest(tmp_path, "mine.py")

    assert (done.returncode, " passed" in done.stdout) == (code, True), done.stdout
    assert len(example.splitlines()) < 30
