"""Which parts of a suite the profiler wrote, and nobody has touched since."""

import hashlib

from dq.profile.editing import Editor
from dq.project.yaml_file import as_list


def parts_of(editor: Editor) -> dict[str, str]:
    """A digest of each mark, each column with its checks and comments, and each other check.

    They go by names that outlast the profiler's own edits.
    """
    texts = {mark_part(name): mark_part(name) for name in as_list(editor.content.get("sensitive"))}
    columns = zip(editor.content.get("columns") or (), editor.texts("columns"), strict=False)
    texts |= {column_part(name): text for name, text in columns}
    checks = zip(as_list(editor.content.get("checks")), editor.texts("checks"), strict=False)
    texts |= {check_part(check): text for check, text in checks}
    return {name: hashlib.sha256(text.encode()).hexdigest()[:8] for name, text in texts.items()}


def mark_part(column: object) -> str:
    return f"mark {column}"


def column_part(column: object) -> str:
    return f"column {column}"


def check_part(check: object) -> str:
    return f"check {check}"
