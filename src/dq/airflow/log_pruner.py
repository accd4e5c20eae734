"""Deletes the logs that are older than DQ_RETENTION_DAYS, every hour. Airflow never does."""

import datetime as dt
import os
import sys
import time
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path
from urllib.parse import urlsplit

from dq.model.errors import DqError
from dq.model.results import now
from dq.project.settings import Settings
from dq.report.sites import S3Site

# Nothing else is touched, since the folder in S3 may hold more than Airflow's logs.
_TASK_LOG = "dag_id=*/run_id=*/task_id=*/attempt=*.log*"


def prune_folder(folder: Path, before: dt.datetime) -> None:
    for log in list(folder.rglob("*.log")):
        if log.stat().st_mtime < before.timestamp():
            log.unlink()
            # Up to the first folder that still holds something.
            with suppress(OSError):
                for parent in log.relative_to(folder).parents[:-1]:
                    (folder / parent).rmdir()


def prune_s3(settings: Settings, remote_folder: str, before: dt.datetime) -> None:
    """Also with no workers, for the logs that earlier ones left in the usual place."""
    remote = urlsplit(remote_folder or f"s3://{settings.s3_bucket or ''}")
    if remote.scheme != "s3" or not remote.netloc:
        return
    prefix = remote.path if remote_folder else f"{settings.s3_prefix.strip('/')}/task-logs"
    site = S3Site(settings.model_copy(update={"s3_bucket": remote.netloc, "s3_prefix": prefix}))
    for address in site.written_before(before):
        if fnmatch(address, _TASK_LOG):
            site.delete(address)


def main() -> None:
    settings = Settings.from_env()
    if not settings.retention_days:
        sys.exit("DQ_RETENTION_DAYS is not set, so every log is kept.")
    while True:
        before = now() - dt.timedelta(days=settings.retention_days)
        try:
            prune_folder(Path(os.environ["AIRFLOW_HOME"], "logs"), before)
            prune_s3(settings, os.getenv("AIRFLOW__LOGGING__REMOTE_BASE_LOG_FOLDER", ""), before)
        except (DqError, OSError) as error:
            print(f"Some old logs are left until the next hour: {error}", file=sys.stderr)
        time.sleep(3600)


if __name__ == "__main__":
    main()
