"""Stores results, erases what has become sensitive, and brings the sites up to date."""

from collections.abc import Callable, Sequence

from dq.history import History
from dq.history.bad_rows import RowHistory
from dq.history.erasing import erase
from dq.model.row_ids import is_hidden
from dq.privacy.policy import Privacy
from dq.privacy.redacted import Checked, RedactedResult
from dq.privacy.redaction import IdHider, redact_checked
from dq.project.settings import Settings
from dq.report.front import FrontPage
from dq.report.publishing import update_sites
from dq.report.rejects import clear_rejects
from dq.report.sites import LocalSite


def record(
    settings: Settings,
    history: History,
    privacy: Privacy,
    checked: Sequence[Checked],
    front: FrontPage,
    stored: Callable[[list[RedactedResult]], None],
) -> list[RedactedResult]:
    privacy.add(mark for each in checked for mark in each.marks)
    erased = erase(history, privacy, [each.result for each in checked])
    recorded = history.record([_redacted_anew(history, privacy, each) for each in checked])
    stored(recorded)
    try:
        if privacy.project.sources:
            with history.locked():
                history.incidents.retire_all_but({suite.id for suite in privacy.project.suites})
        with history.locked():
            update_sites(settings, history, privacy.project, front)
    finally:
        with history.locked():
            LocalSite(settings.site_dir).clear_copies(erased, in_use=settings.uses_local_site)
            clear_rejects(history, privacy, erased)
    return recorded


def _redacted_anew(history: History, privacy: Privacy, checked: Checked) -> Checked:
    policy = privacy.policy_of_result(checked.result)
    checked = redact_checked(checked.result, checked.remembered, policy)
    lists = checked.remembered.bad_rows.values()
    if any(is_hidden(row) for each in lists for row in each.ids or ()):
        # A precaution erases nothing, but its digests must meet their like.
        RowHistory(history.connection, checked.result.id).hide(IdHider(policy))
    return checked
