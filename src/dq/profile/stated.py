"""Rules that the schema states, held against the data: dumps load with the key checks off."""

from dataclasses import replace

from dq.model.wording import counted
from dq.profile.draft import Proposal
from dq.profile.margins import share_good


def stated(proposal: Proposal, rule: str, bad: int, total: int) -> Proposal:
    """The check as it is or, where the data breaks it, allowing just the rows that do so now."""
    if not bad:
        return proposal
    finding = f"{counted(bad, 'row')} of {total:,} {'breaks' if bad == 1 else 'break'} {rule}"
    if bad == total or proposal.kind == "sql":
        return disabled(proposal, finding)
    return replace(
        proposal,
        arguments=proposal.arguments | {"mostly": share_good(bad, total)},
        evidence=f"{finding}; mend that, then take out `mostly`",
        problem=f"{finding}; its check allows that many until you take out `mostly`",
    )


def disabled(proposal: Proposal, why: str) -> Proposal:
    problem = f"{why}; its check is written as a comment"
    return replace(proposal, evidence=why, disabled=True, problem=problem)
