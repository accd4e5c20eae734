import shutil

import pytest

from tests.support.mid_run import results
from tests.support.stacks import CITY, run_id_in

pytestmark = [pytest.mark.docker, pytest.mark.faults]


def test_a_backup_brings_everything_back_into_empty_volumes(stack):
    def held():
        rows = stack.call("scripts/mysql", typed="SELECT * FROM kept; CHECKSUM TABLE city")
        return rows, dict(stack.settings), stack.pages(), stack.runs(), results(stack)

    stack.call("scripts/mysql", typed="CREATE TABLE kept AS SELECT 'still here' AS note")
    before = held()
    stack.make("backup")
    (backup,) = (stack.folder / "backups").iterdir()
    assert backup.stat().st_mode & 0o777 == 0o600
    assert held() == before
    assert "has data" in stack.make("restore", f"BACKUP={backup}", ok=False)

    stack.make("reset", typed="y\n")
    (stack.folder / ".env").unlink()
    shutil.rmtree(stack.folder / ".cache")
    cut_short = backup.with_name("cut-short.tar.gz")
    cut_short.write_bytes(backup.read_bytes()[:-100_000])
    assert "not a whole backup" in stack.make("restore", f"BACKUP={cut_short}", ok=False)

    stack.make("restore", f"BACKUP={backup}")
    stack.call("scripts/up", "--no-run", WORLD_X="")
    assert held() == before
    assert "world_db.city: warn" in stack.log(run_id_in(stack.first_output), CITY)

    stack.make("run")
    site = stack.folder / "great_expectations/uncommitted/data_docs/local_site"
    assert all((site / key).is_file() for key in before[2] if key.endswith(".html"))
    stack.call("scripts/mysql", typed="DROP TABLE kept")
    shutil.rmtree(backup.parent)
