"""The main path in Firefox. To run any other browser test there, set ``TEST_BROWSER=firefox``."""

import pytest

from tests.web.browser.test_every_page import test_an_uncaught_error_in_any_tab_would_fail_a_test  # noqa: F401
from tests.web.browser.test_workflows import (
    test_a_task_goes_from_creation_through_a_permission_request_and_a_line_comment_to_landing,  # noqa: F401
)

pytestmark = pytest.mark.full


@pytest.fixture(scope="module")
def browser_name():
    return "firefox"
