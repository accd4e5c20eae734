"""A project with two sources: `db`, and its `copy`."""

import pytest

from dq.report.export import write_rows


class Pair:
    def __init__(self, original, copy):
        self.original, self.copy = original, copy
        self.sources()
        for name, db in (("db", original), ("copy", copy)):
            if not db.url:
                suite = {"file": {"nulls": [r"\N"]}, "checks": [{"row_count": {"min_value": 1}}]}
                original.write(f"expectations/{name}/t.yml", suite)

    def sources(self, **keys_of_copy):
        def place(db):
            return {"url": db.url} if db.url else {"path": str(db.root)}

        sources = {"db": place(self.original), "copy": place(self.copy) | keys_of_copy}
        self.original.write("sources.yml", sources)

    def tables(self, columns, rows, copied_rows=None, copied_columns=None):
        self.original.table(columns, rows)
        self.copy.table(copied_columns or columns, rows if copied_rows is None else copied_rows)

    def diff(self, output=None, where=None, **arguments):
        def write(rows):
            write_rows(output, rows.without_blanks())

        arguments = {"to": "copy.t", "lag": 0} | arguments
        (check,) = self.original.runner().diff("db.t", arguments, where, output and write).checks
        return check

    def dq(self, *arguments):
        return self.original.dq(*arguments)


def counts(check):
    assert check.error is None
    return check.missing_count, check.extra_count, check.changed_count


def between(original, copy):
    """Picks the two sources of a test."""
    return pytest.mark.parametrize(("original", "copy"), [(original, copy)], indirect=True)
