"""Rules that the schema states, held against the data: dumps load with the key checks off."""

from dataclasses import replace

from dq.model.row_ids import MAX_REMEMBERED
from dq.model.wording import counted
from dq.profile.draft import Proposal


def stated(proposal: Proposal, rule: str, bad: int, total: int) -> Proposal:
    """The check as it is or, where the data breaks it, allowing just the rows that do so now."""
    if not bad:
        return proposal
    finding = f"{counted(bad, 'row')} of {total:,} {'breaks' if bad == 1 else 'break'} {rule}"
    if bad == total:
        return disabled(proposal, finding)
    allowed = allowing(proposal, bad, finding)
    return replace(allowed, problem=allowed.evidence)


def allowing(proposal: Proposal, bad: int, finding: str) -> Proposal:
    """Never a share of the rows, which would excuse more of them as the table grows."""
    if bad <= MAX_REMEMBERED:
        return replace(proposal, evidence=f"{finding}; accepted", has_bad_rows=True)
    return replace(
        proposal,
        arguments=proposal.arguments | {"max_bad_rows": bad},
        evidence=f"{finding}; too many to accept, so mend them and take out `max_bad_rows`",
    )


def disabled(proposal: Proposal, why: str) -> Proposal:
    problem = f"{why}; its check is written as a comment"
    return replace(proposal, evidence=why, disabled=True, problem=problem)
