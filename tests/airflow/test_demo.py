import os
import shutil
import subprocess
import sys

from tests.support.examples import PROJECT, restore_world


def test_the_demo_checks_the_sample_world_apart_from_the_stack(tmp_path):
    for folder in ("airflow", "great_expectations", "mysql-init", "scripts"):
        ignore = shutil.ignore_patterns("uncommitted")
        shutil.copytree(PROJECT / folder, tmp_path / folder, ignore=ignore)
    restore_world(tmp_path)
    of_the_stack = {"DQ_HISTORY_URL": f"sqlite:///{tmp_path}/stack.db"}
    (tmp_path / ".env").write_text("DQ_RETENTION_DAYS=not for the demo")

    demo = subprocess.run(
        [sys.executable, "scripts/demo.py"],
        cwd=tmp_path,
        env=os.environ | of_the_stack,
        capture_output=True,
        text=True,
    )

    assert demo.returncode == 0, demo.stdout + demo.stderr
    assert "has a capital" in demo.stdout
    wrong = demo.stdout.partition("Wrong already")[2]
    assert all(
        words in wrong for words in ("orphans of", "garbled text", "cut off at its width of 16")
    )
    report = tmp_path / demo.stdout.rpartition("Report: ")[2].strip()
    assert "countrylanguage" in report.read_text()
    assert not (tmp_path / "stack.db").exists()
    assert [path.name for path in (tmp_path / "great_expectations/uncommitted").iterdir()] == [
        "demo"
    ]
