import json

import great_expectations as gx
import great_expectations.expectations as gxe
import pytest

from dq.model.results import Run
from dq.project.folder import Project
from tests.support.running import check_table


def check(sqlite, saved, indent=2):
    sqlite.write("expectations/db/t.json", json.dumps(saved, indent=indent))
    project = Project.read(sqlite.root)
    return check_table(sqlite.settings, project.suites[0], Run.by_hand())


def as_in_0_18(**kwargs):
    kind = "expect_column_values_to_be_between"
    return {"expectation_type": kind, "kwargs": {"column": "id", **kwargs}, "meta": {}}


@pytest.mark.parametrize("indent", [None, 2, "\t"])
def test_a_suite_that_gx_saved_runs_as_it_is(sqlite, indent):
    expectations = [
        gxe.ExpectColumnValuesToNotBeNull(column="c", severity="warning", notes="May be unknown."),
        gxe.ExpectColumnValuesToMatchRegex(column="c", regex=r"^\w+$"),
        gxe.ExpectColumnValuesToMatchRegex(column="c", regex="^N", result_format="COMPLETE"),
        gxe.ExpectTableColumnsToMatchSet(column_set={"id", "c"}),
        gxe.UnexpectedRowsExpectation(unexpected_rows_query="SELECT * FROM {batch} WHERE id > 3"),
    ]
    gx.get_context(mode="ephemeral")
    result = check(sqlite, gx.ExpectationSuite("any", expectations).to_json_dict(), indent)
    assert [each.status for each in result.checks] == ["warn", "pass", "fail", "pass", "pass"]
    assert result.checks[0].description == "May be unknown."
    assert result.checks[1].id != result.checks[2].id


def test_a_suite_of_gx_0_18_runs_with_the_defaults_that_it_wrote_out(sqlite):
    defaults = {"parse_strings_as_datetimes": False, "row_condition": "", "include_config": True}
    notes = {"format": "markdown", "content": ["Profiled", "once."]}
    saved = {
        "data_asset_type": None,
        "expectation_suite_name": "t.warning",
        "expectations": [as_in_0_18(min_value=float("-inf"), max_value=2, mostly=1.0, **defaults)],
        "meta": {"great_expectations_version": "0.18.21", "notes": notes, "owner": "us"},
    }
    result = check(sqlite, saved)
    assert (result.owner, result.description) == ("us", "Profiled once.")
    assert [each.unexpected_count for each in result.checks] == [1]


@pytest.mark.parametrize(
    ("kwargs", "named"),
    [
        ({"row_condition": 'col("c").notNull()', "min_value": 1}, "t.json:7: row_condition"),
        ({"min_value": {"$PARAMETER": "low"}}, "t.json:3: min_value: suite parameters"),
        ({"min_value": 1, "loose": True}, "t.json:3: unknown argument 'loose'"),
        ({"min_value": None, "max_value": None}, "t.json:3: "),
    ],
)
def test_what_cannot_be_carried_over_is_named(sqlite, kwargs, named):
    result = check(sqlite, {"expectations": [as_in_0_18(**kwargs)]})
    assert result.status == "error"
    assert named in (result.error or result.checks[0].error)


def test_how_gxs_profiler_came_by_the_bounds_has_no_effect(sqlite):
    saved = as_in_0_18(min_value=1, auto=True, profiler_config={"rules": {}})
    assert check(sqlite, {"expectations": [saved]}).status == "pass"


def test_other_json_is_refused(sqlite):
    assert "is not a GX suite" in check(sqlite, {"name": "a checkpoint"}).error
