"""What publishing one result costs as the history grows, on Postgres and MinIO in Docker."""

import statistics
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

from botocore.client import BaseClient

from dq.project.settings import Settings
from dq.report.sites import S3Site
from dq.run import publish
from tests.support import servers
from tests.support.made_up import result

TABLES = 4


def after_many_results(_):
    """one more result, after 10 and after 5,000"""
    with (
        tempfile.TemporaryDirectory() as folder,
        servers.postgres() as postgres,
        servers.minio() as s3,
    ):
        settings = Settings(root=Path(folder), history_url=postgres, s3_bucket="bench", **s3)
        S3Site(settings).client.create_bucket(Bucket="bench")
        results = (result(n / 20, suite=f"t{n % TABLES}") for n in range(10_000))
        costs, so_far = [], 0
        for size in (10, 5_000):
            publish(settings, *(next(results) for _ in range(size - so_far)))
            rounds = [_cost(settings, next(results)) for _ in range(9)]
            costs.append([statistics.median(figures) for figures in zip(*rounds, strict=True)])
            so_far = size + len(rounds)
            print(f"  after {size:5,}: {costs[-1][0]:.2f} s, {costs[-1][1]} S3 requests")
    print(f"  {costs[1][0] / costs[0][0]:.2f} times the time")


def _cost(settings, new):
    real = BaseClient._make_api_call
    with patch.object(BaseClient, "_make_api_call", autospec=True, side_effect=real) as requests:
        started = time.perf_counter()
        publish(settings, new)
        return time.perf_counter() - started, requests.call_count
