"""What a source's `schedule` says about when its tables should be checked."""

import datetime as dt

from croniter import CroniterError, croniter

from dq.model.errors import DqError

# When sources.yml can't say when to run, its fault must still turn a run red.
FALLBACK_SCHEDULE = "@daily"
_PRESETS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@quarterly": "0 0 1 */3 *",
    "@yearly": "0 0 1 1 *",
}


def next_time(schedule: str, after: dt.datetime) -> dt.datetime:
    """In the time zone of `after`."""
    try:
        return croniter(_PRESETS.get(schedule, schedule), after).get_next(dt.datetime)
    except CroniterError:
        presets = ", ".join(_PRESETS)
        raise DqError(f"{schedule!r} is neither a cron expression nor one of {presets}") from None
