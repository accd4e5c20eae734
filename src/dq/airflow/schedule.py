"""What a source's `schedule` says about when its tables should be checked."""

import datetime as dt

from airflow.settings import TIMEZONE
from airflow.utils.dates import cron_presets
from croniter import CroniterError, croniter

from dq.model.errors import DqError

# When sources.yml can't say when to run, its fault must still turn a run red.
FALLBACK_SCHEDULE = "@daily"


def next_run(schedule: str, after: dt.datetime) -> dt.datetime:
    try:
        times = croniter(cron_presets.get(schedule, schedule), after.astimezone(TIMEZONE))
        return times.get_next(dt.datetime)
    except CroniterError:
        presets = ", ".join(cron_presets)
        raise DqError(f"{schedule!r} is neither a cron expression nor one of {presets}") from None
