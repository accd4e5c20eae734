"""If one of these fails after an upgrade of GX, dq/engine/gx/ must follow it."""

import os
import subprocess
import sys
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


_DESCRIBE_MODELS = """
import gc, re, pydantic.v1

def described(field):
    hooks = [*(field.pre_validators or ()), *field.validators, *(field.post_validators or ())]
    inner = [described(each) for each in field.sub_fields or ()]
    return repr(field), field.alias, field.field_info.extra, [h.__name__ for h in hooks], inner

models = (each for each in gc.get_objects() if isinstance(each, pydantic.v1.main.ModelMetaclass))
ours = (each for each in models if each.__module__.startswith("great_expectations."))
lines = (f"{each} {[described(field) for field in each.__fields__.values()]}" for each in ours)
print(*sorted(re.sub("0x[0-9a-f]+", "", line) for line in lines), sep="\\n")
"""


def test_the_command_does_not_import_with_gx_what_few_runs_use():
    program = "import dq.engine.gx_import as i; i.note_alone()\n"
    program += "import sys, dq.runner, dq.engine.gx.checkpoint; print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "pandas" in imported
    assert not {"scipy.stats", "altair", "boto3", "jsonschema", "mistune"} & set(imported)


def test_our_quicker_import_gives_gx_the_same_models():
    usual, ours = (
        subprocess.check_output(
            [sys.executable, "-c", f"import {module}{_DESCRIBE_MODELS}"],
            env=os.environ | {"PYTHONHASHSEED": "0"},
            text=True,
        ).splitlines()
        for module in ("great_expectations", "dq.engine.gx")
    )
    assert len(usual) > 100
    assert ours == usual
