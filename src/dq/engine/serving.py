"""Puts a rule's own queries down to its check."""

from typing import Any

from dq.db.errors import ConnectionLost
from dq.db.ledger import Withheld
from dq.engine.scope import Finding, Measuring, Scope
from dq.model.errors import DqError


def served(scope: Scope, rule: Measuring) -> Measuring:
    """In a rehearsal it passes, however far it got, so that no evidence is sought."""
    ledger = scope.batch.ledger
    answer: Any = None
    while True:
        try:
            with ledger.serving([scope.check_id]):
                asked = rule.send(answer)
        except StopIteration as done:
            finding: Finding = done.value
            return Finding(True) if ledger.withholds else finding
        except Withheld:
            return Finding(True)
        except Exception as error:
            # A made-up answer need not be of the type that the rule expects.
            if ledger.withholds and answer and not isinstance(error, DqError | ConnectionLost):
                return Finding(True)
            raise
        answer = yield asked
