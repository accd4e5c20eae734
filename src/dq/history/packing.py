"""A result's JSON, compressed against a template of what its suite's results have in common.

A template holds nothing that each of its results does not, and is deleted with the last of them.
So erasing or pruning results leaves nothing of them behind.
"""

import zlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from hashlib import blake2b
from typing import Any

import msgspec

from dq.model.results import Status

_SHARED_BY_RESULTS = {"source", "suite", "columns", "origins", "owner", "description"}
_SHARED_BY_CHECKS = {
    *("id", "title", "name", "expectation", "column", "unit", "caveat", "description", "rule"),
    *("statement", "severity", "owner", "arguments", "by"),
}
# In a template, each other field has its usual value, or else null. A wrong guess only costs bytes.
_USUAL = {
    "status": "pass",
    "run": {"id": "scheduled__T00:00:00+00:00", "date": "", "dag_id": "dq_", "is_full": False},
    "queries": [{"checks": list(range(30)), "ms": [0]}, {"checks": [0], "ms": [0]}],
    **dict.fromkeys(("unexpected_count", "accepted_count", "new_count", "fixed_count"), 0),
    **dict.fromkeys(("restarts", "attempt"), 0),
    **dict.fromkeys(("retryable", "login_refused", "of_refused_load", "is_incremental"), False),
    **dict.fromkeys(("query_has_accepted", "of_file", "has_left_bad_rows"), False),
    **{name: [] for name in ("checks", "schema_changes", "notes", "query_lists")},
    **{name: {} for name in ("refused_by_copies", "hidden")},
}
_OF_BROKEN_CHECKS = (
    '"status":"fail","samples":{"columns":["id",""],"rows":[[]],"keys":1,"origins":null,'
    '"standings":["known"],"sides":null,"first_seen":[null],"reasons":null},"hidden":{},'
    '"arrivals":[{"at":"","rows":1,"or_later":false}],'
    '"query":"SELECT * \\nFROM \\nWHERE IS NULL IN ('
)
_FIELDS = msgspec.json.Decoder(dict[str, msgspec.Raw])


def pack(
    result: str, checks: Sequence[str], check_ids: Sequence[str]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """A row of `templates`, and the columns of `results` that go with it."""
    template = {
        "result": _blanked(result, _SHARED_BY_RESULTS),
        "checks": _OF_BROKEN_CHECKS + ",".join(_blanked(c, _SHARED_BY_CHECKS) for c in checks),
        "check_ids": msgspec.json.encode(check_ids).decode(),
    }
    digest = blake2b(msgspec.json.encode(template), digest_size=8).digest()
    identity = int.from_bytes(digest, signed=True)
    return template | {"id": identity}, {
        "template_id": identity,
        "packed_result": _compressed(result, template["result"]),
        "packed_checks": _compressed(f"[{','.join(checks)}]", template["checks"]),
    }


def labels_of(template: Mapping[str, Any]) -> str:
    """What a person calls each of its checks, and whose it is."""
    owner = msgspec.json.decode(template["result"]).get("owner")
    _, first, rest = template["checks"].partition('{"id":')
    checks = msgspec.json.decode(f"[{first}{rest}]")
    labels = [
        [c["title"], c.get("column"), c.get("severity"), c.get("owner") or owner] for c in checks
    ]
    return msgspec.json.encode(labels).decode()


def pack_figures(checks: Iterable[Sequence[Any]]) -> str:
    """From each check's status, figure, low and high. Most need only `[figure]`."""
    packed = []
    for status, figure, low, high in checks:
        if low is not None or high is not None:
            packed.append([figure, status, low, high])
        else:
            packed.append([figure] if status == "pass" else [figure, status])
    return msgspec.json.encode(packed).decode()


class PackedFigures(msgspec.Struct, array_like=True):
    figure: float | None
    status: Status = Status.PASS
    low: float | None = None
    high: float | None = None


def unpack(packed: bytes, template: str) -> str:
    return zlib.decompressobj(zdict=template.encode()).decompress(packed).decode()


def _compressed(text: str, template: str) -> bytes:
    compressor = zlib.compressobj(zlib.Z_BEST_COMPRESSION, zdict=template.encode())
    return compressor.compress(text.encode()) + compressor.flush()


def _blanked(document: str, but: Collection[str]) -> str:
    fields = _FIELDS.decode(document).items()
    return msgspec.json.encode({k: v if k in but else _USUAL.get(k) for k, v in fields}).decode()
