"""If one of these fails after an upgrade of GX, dq/engine/gx/ must follow it."""

from decimal import Decimal

import great_expectations as gx
import great_expectations.expectations as gxe

from dq.checks import KINDS
from dq.engine.gx import internals
from dq.engine.gx.catalogue import built_in_arguments


def test_gx_is_the_version_whose_internals_we_use():
    assert gx.__version__ == "1.25.0"


def test_every_expectation_has_a_rule_or_is_refused():
    assert KINDS.keys() == built_in_arguments().keys()


def test_gx_judges_our_metrics_against_exact_bounds():
    expectation = gxe.ExpectColumnMaxToBeBetween(column="c", max_value=2**53)
    bound = {"max_value": Decimal(2**53)}
    assert internals.verdict(expectation, {"column.max": Decimal(2**53)}, **bound)
    assert not internals.verdict(expectation, {"column.max": Decimal(2**53 + 1)}, **bound)


def test_the_checks_run_inside_a_gx_checkpoint_of_the_public_name(sqlite, monkeypatch):
    seen = []
    run = gx.Checkpoint.run
    monkeypatch.setattr(gx.Checkpoint, "run", lambda *a, **k: seen.append(run(*a, **k)) or seen[0])
    sqlite.check("checks: [not_null: c]")
    (outcome,) = seen
    assert (outcome.name, outcome.success) == ("db_t_checkpoint", False)
    assert outcome.run_id.run_name.endswith("-db_t_checkpoint")
    assert [r.suite_name for r in outcome.run_results.values()] == ["db_t_expectation"]
