"""Checks that today's rows break, as they can after a dump was loaded with key checks off."""

from dataclasses import replace

from dq.model.row_ids import MAX_REMEMBERED
from dq.profile.draft import Proposal
from dq.profile.wrong import Wrong


def allowing(proposal: Proposal, wrong: Wrong) -> Proposal:
    """Just the rows that are wrong now: a share would excuse more of them as the table grows."""
    if not wrong.bad:
        return proposal
    proposal = replace(proposal, wrong=wrong)
    if wrong.bad == wrong.total:
        return disabled(proposal, str(wrong))
    if wrong.bad <= MAX_REMEMBERED:
        return replace(proposal, evidence=f"{wrong.words}; accepted", has_bad_rows=True)
    advice = "too many to accept, so mend them and take out `max_bad_rows`"
    return replace(
        proposal,
        arguments=proposal.arguments | {"max_bad_rows": wrong.bad},
        evidence=f"{wrong.words}; {advice}",
        problem=f"{wrong}; {advice}",
    )


def disabled(proposal: Proposal, why: str) -> Proposal:
    problem = f"{why}; its check is written as a comment"
    return replace(proposal, evidence=why, disabled=True, problem=problem)
