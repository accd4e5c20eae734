"""Changes settings in a .env file, and leaves its other lines and its comments as they are."""

import re
from collections.abc import Mapping
from pathlib import Path

from dq.project.env_file import assignments, read_text, values


class EnvEditor:
    def __init__(self, path: Path, environment: Mapping[str, str]) -> None:
        self.path = path
        self.environment = environment
        self.text = read_text(path)

    @property
    def written(self) -> dict[str, str]:
        return values(self.path, self.text, self.environment)

    def setting(self, name: str) -> str:
        """As Compose takes it: from the environment, or else from the file."""
        return self.environment.get(name, self.written.get(name, ""))

    def put(self, name: str, value: object) -> None:
        """A new line goes to the top, as later lines may refer to it."""
        lines = [line for line in self._lines_of(name) if line["value"] is not None]
        for line in lines:
            self._replace(line.span("value"), str(value))
        if not lines:
            self.text = f"{name}={value}\n{self.text}"

    def comment_out(self, name: str) -> None:
        for line in self._lines_of(name):
            self._replace(line.span(), re.sub(r"(?m)^(?=.)", "# ", line[0]))

    def remove(self, name: str) -> None:
        for line in self._lines_of(name):
            self._replace(line.span(), "")

    def _lines_of(self, name: str) -> list[re.Match[str]]:
        """The last first, so that a change to one does not move the next."""
        return [line for line in assignments(self.path, self.text) if line["name"] == name][::-1]

    def _replace(self, span: tuple[int, int], new: str) -> None:
        self.text = self.text[: span[0]] + new + self.text[span[1] :]


def write_whole(path: Path, text: str, mode: int = 0o600) -> None:
    """An interruption leaves the old file, since .env may hold the only copy of the secrets."""
    draft = path.with_name(".env.new")
    draft.touch(0o600)
    draft.chmod(mode)
    draft.write_text(text, encoding="utf-8")
    draft.replace(path)
