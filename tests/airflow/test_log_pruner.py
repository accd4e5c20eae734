import datetime as dt
import os
import secrets

import pytest

from dq.airflow.log_pruner import prune_folder, prune_s3
from dq.model.results import now
from dq.project.settings import Settings
from dq.report.sites import S3Site

DAY = dt.timedelta(days=1)
LOG = "dag_id=d/run_id={}/task_id=t/attempt=1.log"


def test_old_logs_go_with_the_folders_that_they_leave_empty(tmp_path):
    for run, age in {"old": 3 * DAY, "new": DAY}.items():
        log = tmp_path / LOG.format(run)
        log.parent.mkdir(parents=True)
        log.touch()
        os.utime(log, ((now() - age).timestamp(),) * 2)

    prune_folder(tmp_path, now() - 2 * DAY)
    assert (tmp_path / LOG.format("new")).exists()
    assert not (tmp_path / "dag_id=d/run_id=old").exists()
    prune_folder(tmp_path, now())
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("chosen", "folder"), [("", "dq/task-logs"), ("s3://{}/dq", "dq")])
def test_in_s3_only_old_task_logs_go(minio, chosen, folder):
    bucket = f"t{secrets.token_hex(6)}"
    settings = Settings(**minio, s3_bucket=bucket, s3_prefix="/dq/")
    s3 = S3Site(settings).client
    s3.create_bucket(Bucket=bucket)
    others = {"dq/index.html", f"{folder}/mine.log", f"another/{LOG.format('r')}"}
    log = f"{folder}/{LOG.format('r')}"
    for key in {log, *others}:
        s3.put_object(Bucket=bucket, Key=key)

    def left(before):
        prune_s3(settings, chosen.format(bucket), before)
        return {found["Key"] for found in s3.list_objects_v2(Bucket=bucket)["Contents"]}

    assert left(now() - DAY) == {log, *others}
    assert left(now() + DAY) == others
