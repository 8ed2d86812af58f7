"""Runs the engine's race tests unchanged on PostgreSQL."""

import pytest

from tests.engine.test_races import *  # noqa: F403

pytestmark = [pytest.mark.full, pytest.mark.usefixtures("database_url")]
