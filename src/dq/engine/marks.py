"""A mistyped mark would leave its column on show."""

from difflib import get_close_matches

from dq.db.table import Table
from dq.model.errors import DqError
from dq.project.suites import Suite


def assert_marks_fit(suite: Suite, table: Table) -> None:
    for name in suite.sensitive:
        try:
            table.column(name)
        except DqError as error:
            # The server does not list the columns that the login may not read.
            is_near = get_close_matches(name.lower(), map(str.lower, table.fields), cutoff=0.75)
            if is_near or not table.is_partly_granted:
                raise DqError(f"{suite.path}: under `sensitive`, {error}") from None
