"""Writes YAML for people to read and edit."""

import io
import re
import sys
from decimal import Decimal
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.emitter import RoundTripEmitter
from ruamel.yaml.nodes import ScalarNode
from ruamel.yaml.representer import RoundTripRepresenter

from dq.project.suites.placeholders import escaped

# Other tools still read NO and off as false.
_PLAIN = re.compile(
    r"(?!(?i:null|true|false|yes|no|on|off|y|n)\Z)([^\W\d_]|_+[a-z])[\w.-]*( [\w.-]+)*|\d+d"
)


class _Representer(RoundTripRepresenter):
    def represent_data(self, data: Any) -> Any:
        if isinstance(data, Decimal):
            tag = "float" if "." in f"{data:f}" else "int"
            return ScalarNode(f"tag:yaml.org,2002:{tag}", f"{data:f}")
        if isinstance(data, str):
            return ScalarNode(
                "tag:yaml.org,2002:str",
                escaped(data),
                style=None if _PLAIN.fullmatch(data) else '"',
            )
        return super().represent_data(data)


class _Emitter(RoundTripEmitter):
    def process_scalar(self) -> None:
        """Breaks a long line between values, never inside one."""
        width, self.best_width = self.best_width, sys.maxsize
        super().process_scalar()
        self.best_width = width


def inline(value: Any) -> Any:
    """The value, to be written in brackets or braces if it has parts."""
    if not isinstance(value, dict | list | tuple):
        return value
    styled = CommentedMap(value) if isinstance(value, dict) else CommentedSeq(value)
    styled.fa.set_flow_style()
    return styled


def yaml_lines(value: object, wrap_after: int = sys.maxsize) -> list[str]:
    yaml, text = YAML(), io.StringIO()
    yaml.Representer, yaml.Emitter, yaml.width = _Representer, _Emitter, wrap_after
    yaml.dump(value, text)
    return [visible(line.rstrip(" ")) for line in text.getvalue().split("\n")[:-1]]


def visible(text: str) -> str:
    """With escapes for characters that cannot be seen, as double quotes take them."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
