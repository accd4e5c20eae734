"""What stands for a row whose key is sensitive: a digest that only the project's secret makes."""

import hashlib
import hmac
import os
import secrets
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from copy import copy
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Self

from dq.model.exact_json import to_json
from dq.model.private import private_file
from dq.model.renames import FirstNames
from dq.model.row_ids import (
    HIDDEN,
    MAX_REMEMBERED,
    SECRET,
    RowFault,
    RowId,
    fields_of,
    is_hidden,
    secret_of,
)
from dq.project.settings import Settings

# Version 1 of accepted rows had digests with no secret. Their keys are not known, so such a digest
# is itself what the secret is applied to.
_OF_VERSION_1 = "#of_version_1"


class Digests:
    def __init__(self, settings: Settings) -> None:
        self._settings, self.first = settings, FirstNames()

    def under(self, first: FirstNames) -> Self:
        """Those of one table."""
        if first == self.first:
            return self
        digests = copy(self)
        digests.first = first
        return digests

    @cached_property
    def _secret(self) -> bytes:
        given = self._settings.digest_secret
        return (given.get_secret_value() if given else own_secret(self._settings.root)).encode()

    @cached_property
    def name(self) -> str:
        """Tells one secret's digests from another's."""
        return self._digest("")[:8]

    def hide(self, row: RowId) -> RowId:
        if secret_of(row):
            return row
        of_old = {_OF_VERSION_1: True} if is_hidden(row) else {}
        return self._hidden(self.first.columns.in_row(row), of_old)

    def hide_fault(self, row: RowId, fault: RowFault) -> RowFault:
        """With its row, or it would show which rows share a value."""
        return self._hidden(to_json([self.hide(row), self.first.columns.in_fault(fault)]), {})

    def are_same(self, row: RowId, stored: RowFault, plain: RowFault) -> bool:
        return stored == plain or (is_hidden(stored) and stored == self.hide_fault(row, plain))

    def offset(self, figure: RowId) -> float:
        """Added to a figure, it lets that be stored: only differences can be read from the sums."""
        return int(self._digest(self.first.columns.in_row(figure))[:12], 16) / 2**28

    def can_match(self, row: RowId) -> bool:
        return not (name := secret_of(row)) or name == self.name

    def _hidden(self, text: str, more: dict[str, bool]) -> str:
        return to_json({HIDDEN: self._digest(text), SECRET: self.name, **more})

    def _digest(self, text: str) -> str:
        return hmac.digest(self._secret, text.encode(), "sha256")[:16].hex()


class RowIndex:
    """Finds a row among ids of one suite, whether they or it are hidden or not."""

    def __init__(self, ids: Collection[RowId], digests: Digests, suite: str) -> None:
        self._ids, self._digests, self._suite = ids, digests, suite
        self._has_hidden = any(map(is_hidden, ids))
        self._has_old = self._has_hidden and any(map(_is_of_version_1, ids))

    def find(self, row: RowId) -> RowId | None:
        """An id that it has among them."""
        if row in self._ids:
            return row
        return next(self._ids_of(row), None) if self._ids else None

    def find_all(self, row: RowId) -> list[RowId]:
        return list(self._ids_of(row))

    def _ids_of(self, row: RowId) -> Iterator[RowId]:
        if not (self._has_hidden or is_hidden(row)):
            yield from [row] if row in self._ids else []
            return
        yield from self._by_digest.get(self._digests.hide(row), [])
        if self._has_old and not is_hidden(row):
            first = self._digests.first
            old = _version_1(first.columns.in_row(row), first.suites.get(self._suite, self._suite))
            yield from self._by_digest.get(self._digests.hide(old), [])

    @cached_property
    def _by_digest(self) -> dict[RowId, list[RowId]]:
        found = defaultdict(list)
        for row in self._ids:
            found[self._digests.hide(row)].append(row)
        return found


def secret_path(root: Path) -> Path:
    return root / "uncommitted" / "digest-secret"


def own_secret(root: Path) -> str:
    """Of a project with no DQ_DIGEST_SECRET. It is made when it is first asked for."""
    path, made = secret_path(root), secrets.token_hex(32)
    if not os.access(path, os.F_OK):
        draft = path.with_name(f".{secrets.token_hex(8)}")
        # Of two that make one at once, the first wins.
        with suppress(OSError):
            private_file(draft)
            draft.write_text(f"{made}\n")
            path.hardlink_to(draft)
        with suppress(OSError):
            draft.unlink()
    try:
        return path.read_text().strip() or made
    except OSError:
        # A secret for this run alone matches nothing, and the checks say so.
        return made


def _is_of_version_1(row: RowId) -> bool:
    return is_hidden(row) and (not secret_of(row) or _OF_VERSION_1 in fields_of(row))


@lru_cache(maxsize=MAX_REMEMBERED)
def _version_1(row: RowId, suite: str) -> RowId:
    slow = hashlib.scrypt(row.encode(), salt=f"dq {suite}".encode(), n=256, r=8, p=1, dklen=16)
    return to_json({HIDDEN: slow.hex()})
