"""Tells what a migration would do to a source's rows, and to the checks on them."""

from collections.abc import Sequence
from dataclasses import replace

from dq.db import read_giving_way
from dq.db.adapters import adapter_for, url_of
from dq.db.errors import loss_as_error
from dq.db.snapshot import Snapshot
from dq.model.errors import DqError
from dq.model.preflight import Effect, Outcome, Script, Step
from dq.preflight.broken_checks import broken_by
from dq.privacy.redacted import RedactedStep
from dq.privacy.redaction import redact_step
from dq.privacy.resolving import policy_of
from dq.project.suites import Suite
from dq.runner import Runner


def preflight(runner: Runner, name: str, scripts: Sequence[Script]) -> list[RedactedStep]:
    source = runner.source(name)
    foresee = None if source.path else adapter_for(url_of(source)).foresee
    if not foresee:
        raise DqError(f"preflight works on MySQL and MariaDB, and {name} is neither")
    suites = runner.finder(name).readable

    def read(db: Snapshot) -> list[RedactedStep]:
        doubts = db.judge_lag(source.max_lag)
        steps = foresee(db, scripts)
        for step, doubt in zip(steps, doubts, strict=False):
            step.add(Effect(Outcome.WARNS, doubt))
        effects = (effect for step in steps for effect in step.effects)
        tables = {o.table for effect in effects for origins in effect.origins for o in origins}
        # Each one adds what only the database can tell of its table's marks.
        policies = [
            policy_of(runner.privacy, db, Suite.blank(name, t)).policy for t in sorted(tables)
        ]
        policy = policies[0] if policies else runner.privacy.policy(name, "", ())
        return [redact_step(_with_checks(step, suites), policy) for step in steps]

    with loss_as_error():
        return read_giving_way(source, read, profiled="preflight")


def _with_checks(step: Step, suites: Sequence[Suite]) -> Step:
    step = replace(step, effects=list(step.effects))
    for words in broken_by(step.losses, suites):
        step.add(Effect(Outcome.WARNS, f"it breaks {words}"))
    return step
