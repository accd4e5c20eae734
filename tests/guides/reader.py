"""Follows a guide of docs/ as its reader would, on a primary and its replica.

| Block | Is |
|---|---|
| `yaml` or `sql` whose first line is a comment with a path | Saved there |
| Any other `sql` | Run as root on the primary |
| `console` | Run, and held to the output that it shows. A line `...` stands for any lines. |
"""

import os
import re
import shlex
import subprocess
from pathlib import Path

from tests.support import command, servers
from tests.support.checking import REPOSITORY

SHOP = Path(__file__).with_name("shop.sql").read_text()
_PART = re.compile(r"^```(\w*)\n(.*?)^```|^#+ ([^\n]*)", re.MULTILINE | re.DOTALL)
_PATH = re.compile(r"(?:#|--) (\S+\.(?:yml|sql))\n")
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d(:\d\d)?|\d\d:\d\d")


def sections(page):
    """Each heading, with the language and text of its blocks."""
    found = {}
    for language, text, heading in _PART.findall((REPOSITORY / page).read_text()):
        if heading:
            blocks = found[heading] = []
        else:
            blocks.append((language, text))
    return found


class Reader:
    def __init__(self, folder, primary, replica):
        self.folder, self.primary, self.replica = folder, primary, replica
        self.root = folder / "great_expectations"

    def sql(self, script, database="shop", port=None):
        address = ["--host=127.0.0.1", f"--port={port or self.primary}", "--user=root"]
        client = [servers.program("mariadb"), "--no-defaults", "--skip-column-names", *address]
        client += ["--default-character-set=utf8mb4", database]
        return subprocess.check_output(client, input=script, text=True)

    def on_replica(self, script):
        position = self.sql("SELECT @@gtid_binlog_pos").strip()
        self.sql(f"DO MASTER_GTID_WAIT('{position}', 60)", "mysql", self.replica)
        self.sql(script, port=self.replica)

    def save(self, name, text):
        for host, port in {"db": self.primary, "replica": self.replica}.items():
            text = text.replace(f"{host}.example.com", f"127.0.0.1:{port}")
        path = (self.root if name.endswith(".yml") else self.folder) / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    def dq(self, *arguments):
        return command.dq(arguments, self.folder, {"PATH": os.environ["PATH"]})

    def follow(self, page, meanwhile):
        """`meanwhile` has what happens to the shop before a section, by its heading."""
        parts = sections(page)
        assert meanwhile.keys() <= parts.keys()
        for heading, blocks in parts.items():
            meanwhile.get(heading, lambda: None)()
            for language, text in blocks:
                self.take(language, text)

    def take(self, language, text):
        if language in {"yaml", "sql"} and (path := _PATH.match(text)):
            self.save(path[1], text)
        elif language == "sql":
            self.sql(text)
        elif language == "console":
            for step in re.split(r"(?m)^\$ ", text)[1:]:
                self._type(*step.split("\n", 1))

    def _type(self, line, shown):
        match shlex.split(line, comments=True):
            case ["dq", *arguments]:
                done = self.dq(*arguments)
                self.exit_code, printed = done.returncode, done.stdout + done.stderr
            case ["mysql", database, "<", name]:
                printed = self.sql((self.folder / name).read_text(), database)
            case ["echo", "$?"]:
                printed = str(self.exit_code)
            case _:
                raise NotImplementedError(line)
        lines = ("(?:.*\n)*" if s == "...\n" else re.escape(s) for s in _plain(shown))
        assert re.fullmatch("".join(lines), "".join(_plain(printed))), f"$ {line}\n{printed}"


def _plain(output):
    """Its lines, with no empty ones, and no time or spacing that changes from run to run."""
    lines = (re.sub("─+", "─", _MOMENT.sub("TIME", line)).split() for line in output.splitlines())
    return [" ".join(words) + "\n" for words in lines if words]
