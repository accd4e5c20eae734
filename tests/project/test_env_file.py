import json
import os
import subprocess
from unittest.mock import patch

import pytest

from dq.model.errors import DqError
from dq.project.env_file import load_env
from dq.project.settings import Settings

LINES = {
    "B=bee": "bee",
    "BLANK=": "",
    r"SINGLE='a${B}c $B $$ \' \n \\ #'": r"a${B}c $B $$ ' \n \\ #",
    r'DOUBLE="a${B}c $B $$ \$B \" \n \\ \d"': 'abeec bee $ $B " \n \\ \\d',
    r"BARE=a${B}c $B $$B \$B \n x#y # a comment": r"abeec bee $B \bee \n x#y",
    'JSON={"a": "#b"}': '{"a": "#b"}',
    "HASH=#data": "#data",
    "DEFAULTS=${BLANK:-a}|${BLANK-b}|${NO-c}|${NO:-${B}}|${B:+d}|${NO+e}|${B:?}": "a||c|bee|d||bee",
    "LONE=$ $1 a$": "$ $1 a$",
    "INHERITED=file": "shell",
    "FOLLOWS=${INHERITED}": "shell",
    "EARLY=${LATE}": "",
    "LATE: yaml": "yaml",
    "export SPACED = 'a' # it's a comment": "a",
    "TIGHT='a'# a comment": "a",
    'LINES="a\nb"': "a\nb",
    "TWICE=1\n\n  # A comment\nTWICE=2": "2",
}
VALUES = {
    line.removeprefix("export ").replace(":", "=").split("=")[0].strip(): value
    for line, value in LINES.items()
}


def loaded(path):
    with patch.dict(os.environ, {"INHERITED": "shell"}, clear=True):
        load_env(path)
        return dict(os.environ)


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_quotes_escapes_and_variables(tmp_path, encoding, newline):
    (tmp_path / ".env").write_text("\n".join(LINES), encoding, newline=newline)
    assert loaded(tmp_path / ".env") == VALUES


@pytest.mark.docker
def test_compose_reads_the_same_values(tmp_path):
    (tmp_path / ".env").write_text("\n".join(LINES))
    service = {"image": "none", "environment": {name: f"${{{name}}}" for name in VALUES}}
    (tmp_path / "compose.yml").write_text(json.dumps({"services": {"a": service}}))
    environment = {name: os.environ[name] for name in ("PATH", "HOME")} | {"INHERITED": "shell"}
    command = ["docker", "compose", "config", "--format", "json"]
    shown = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
    assert json.loads(shown.replace("$$", "$"))["services"]["a"]["environment"] == VALUES


@pytest.mark.parametrize("line", ["A='hunter2", "my hunter2", "A=${NO:?hunter2}"])
def test_a_broken_line_is_named_and_not_quoted(tmp_path, line):
    (tmp_path / ".env").write_text(f"B=1\n{line}\n")
    with pytest.raises(DqError, match=r"\.env:2: ") as raised:
        loaded(tmp_path / ".env")
    assert "hunter2" not in str(raised.value)


def test_a_blank_setting_is_unset_and_a_wrong_one_is_named(monkeypatch):
    monkeypatch.setenv("GE_ROOT_DIR", "elsewhere")
    monkeypatch.setenv("DQ_SITE_DIR", "")
    assert str(Settings.from_env().site_dir).startswith("elsewhere")
    monkeypatch.setenv("DQ_RETENTION_DAYS", "0")
    with pytest.raises(DqError, match="the setting DQ_RETENTION_DAYS is wrong"):
        Settings.from_env()
