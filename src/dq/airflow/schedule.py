"""A source's `schedule`, in Airflow's time zone."""

import datetime as dt

from airflow.settings import TIMEZONE

from dq.project.schedule import next_time

# When sources.yml can't say when to run, its fault must still turn a run red.
FALLBACK_SCHEDULE = "@daily"


def next_run(schedule: str, after: dt.datetime) -> dt.datetime:
    return next_time(schedule, after.astimezone(TIMEZONE))
