"""Simulates a bubblewrap that is blocked by Ubuntu 24.04's AppArmor setting, which no test machine has."""

import os

import pytest

from tests.git.support import write
from tests.support import ROOT, refused
from worksworn.adapters import sandbox
from worksworn.adapters.sandbox import Sandbox
from worksworn.config import Config
from worksworn.doctor import diagnose


@pytest.fixture
def machine(tmp_path, monkeypatch):
    def set_up(restriction, bubblewrap="echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1"):
        write(tmp_path, {"bin/bwrap": f"#!/bin/sh\n{bubblewrap}\n", **({"on": restriction} if restriction else {})})
        monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
        monkeypatch.setattr(sandbox, "APPARMOR_RESTRICTION", tmp_path / "on")
        (found,) = (found for found in diagnose(tmp_path / "home", Config(), tmp_path) if found.name == "sandbox")
        return found

    return set_up


def test_doctor_and_the_refusal_name_apparmor_and_the_profile_to_load(machine, tmp_path):
    found = machine("1\n")
    refusal = refused("sandbox_unavailable", Sandbox(tmp_path / "home", Config(sandbox="required")).confines)

    assert found.level == "note"
    for said in found.detail, refusal:
        assert all(words in said for words in ("uid map", "AppArmor", "apparmor_parser -r", "bwrap-userns-restrict"))


def test_the_docs_give_each_command_that_doctor_gives(machine):
    commands = machine("1\n").detail.split("`")[1].split(" && ")
    assert f"```sh\n{chr(10).join(commands)}\n```" in (ROOT / "docs/systems.md").read_text()
    assert "AppArmor" in (ROOT / "docs/sandbox.md").read_text()


@pytest.mark.parametrize("restriction", ["0\n", None])
def test_without_that_setting_apparmor_is_not_blamed(machine, restriction):
    detail = machine(restriction).detail
    assert ("uid map" in detail, "AppArmor" in detail) == (True, False)


def test_with_the_profile_loaded_nothing_is_said(machine):
    assert machine("1\n", "exit 0").level == "ok"
