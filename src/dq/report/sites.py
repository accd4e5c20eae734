"""The places where the report is kept."""

import datetime as dt
import json
import mimetypes
import re
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, Self

import msgspec

from dq.model.errors import DqError
from dq.model.exact_json import to_json
from dq.model.marks import Mark
from dq.model.private import private_folder, write_private
from dq.project.settings import Settings
from dq.report import addresses

# In a folder that no run rewrites: the marks for which it has been cleared.
_CLEARED = "cleared.json"


class Site(Protocol):
    """Each method raises `DqError` if the site cannot be reached."""

    def read(self, address: str) -> bytes | None: ...

    def write(self, address: str, content: str) -> None:
        """A reader sees the old page or the new one, never a part."""

    def delete(self, address: str) -> None: ...

    def pages(self, folder: str) -> list[str]:
        """The addresses of those in it."""

    def make_way(self, *, of_history: str, for_history: str) -> None:
        """Called when the site shows another history than the one being published."""


@dataclass(frozen=True)
class Marker:
    """What a site shows."""

    history: str
    revision: int = 0
    idle: dict[str, str] = field(default_factory=dict)
    """The tables whose pages say that they are overdue or retired, which no new result marks."""
    runs_per_page: int | None = None
    """A site with another number is written anew."""
    front: int = 0
    """The revision that the front page shows."""
    hurried: int = 0
    """How often that has been written ahead of its turn since its last."""

    @classmethod
    def of(cls, site: Site) -> Self | None:
        """A site whose marker is damaged is written anew, like one that has none."""
        try:
            return msgspec.json.decode(site.read(addresses.MARKER) or b"", type=cls)
        except (msgspec.DecodeError, UnicodeError):
            return None


def clear_once(folder: Path, erased: Sequence[Mark], clear: Callable[[], None]) -> None:
    """Calls `clear`, unless that has been done for each of these marks."""
    files, marks = LocalSite(folder), {(m.source, m.table, m.column) for m in erased}
    cleared = {tuple(mark) for mark in json.loads(files.read(_CLEARED) or "[]")}
    if marks - cleared:
        clear()
    if marks != cleared:
        files.write(_CLEARED, json.dumps(sorted(marks)))


def configured_sites(settings: Settings) -> list[Site]:
    """`local_site`, and then `s3_site` if there is a bucket."""
    sites: list[Site] = [LocalSite(settings.site_dir)] if settings.uses_local_site else []
    return [*sites, S3Site(settings)] if settings.s3_bucket else sites


@dataclass(frozen=True)
class LocalSite:
    folder: Path

    def read(self, address: str) -> bytes | None:
        path = (self.folder / address).resolve()
        with self._explaining():
            inside = path.is_relative_to(self.folder.resolve()) and path.is_file()
            return path.read_bytes() if inside else None

    def write(self, address: str, content: str) -> None:
        with self._explaining():
            private_folder(self.folder)
            write_private(self.folder / address, content.encode())

    def delete(self, address: str) -> None:
        with self._explaining():
            (self.folder / address).unlink(missing_ok=True)

    def pages(self, folder: str) -> list[str]:
        with self._explaining():
            pages = (self.folder / folder).glob("*.html")
            return [folder + page.name for page in pages]

    def make_way(self, *, of_history: str, for_history: str) -> None:
        """Sets the other history's pages aside, and takes back any that were set aside for ours."""
        theirs, ours = (
            self.folder.with_name(f"{self.folder.name}.{history}")
            for history in (of_history, for_history)
        )
        with self._explaining():
            self.folder.rename(theirs)
            if ours.exists():
                ours.rename(self.folder)

    def clear_copies(self, erased: Sequence[Mark], *, in_use: bool) -> None:
        """Copies that no run updates lose their tables' pages when a column becomes sensitive.

        Their own history writes the pages anew if it is used again.
        """
        named = re.compile(rf"{re.escape(self.folder.name)}\.[0-9a-f-]{{8,}}")
        with self._explaining():
            for folder in self.folder.parent.glob("*"):
                is_copy = not in_use if folder == self.folder else named.fullmatch(folder.name)
                if is_copy and (folder / addresses.MARKER).is_file():
                    private_folder(folder)
                    clear_once(folder, erased, LocalSite(folder)._clear)

    def _clear(self) -> None:
        if marker := Marker.of(self):
            self.write(addresses.MARKER, to_json(Marker(marker.history)))
        for pages in self.folder.glob("*/*/"):
            shutil.rmtree(pages)

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise DqError(f"local_site in {self.folder} cannot be used: {error.strerror}") from None


class S3Site:
    def __init__(self, settings: Settings) -> None:
        import boto3
        from botocore.config import Config

        self._bucket = settings.s3_bucket or ""
        self._prefix = f"{settings.s3_prefix.strip('/')}/".lstrip("/")
        secret_key = settings.s3_secret_key.get_secret_value() if settings.s3_secret_key else None
        with self._explaining():
            self.client = boto3.Session(settings.s3_access_key, secret_key).client(
                "s3",
                endpoint_url=settings.s3_endpoint,
                region_name=settings.s3_region,
                config=Config(
                    connect_timeout=5,
                    read_timeout=30,
                    retries={"mode": "standard", "total_max_attempts": 3},
                ),
            )

    def read(self, address: str) -> bytes | None:
        with self._explaining():
            try:
                found = self.client.get_object(Bucket=self._bucket, Key=self._prefix + address)
            except self.client.exceptions.NoSuchKey:
                return None
            return found["Body"].read()

    def write(self, address: str, content: str) -> None:
        with self._explaining():
            self.client.put_object(
                Bucket=self._bucket,
                Key=self._prefix + address,
                Body=content.encode(),
                ContentType=f"{mimetypes.guess_type(address)[0]}; charset=utf-8",
                CacheControl="no-cache",
            )

    def delete(self, address: str) -> None:
        with self._explaining():
            self.client.delete_object(Bucket=self._bucket, Key=self._prefix + address)

    def pages(self, folder: str) -> list[str]:
        return [address for address, _ in self._listed(folder) if address.endswith(".html")]

    def written_before(self, moment: dt.datetime) -> Iterator[str]:
        return (address for address, found in self._listed("") if found["LastModified"] < moment)

    def _listed(self, folder: str) -> Iterator[tuple[str, Mapping[str, Any]]]:
        with self._explaining():
            listing = self.client.get_paginator("list_objects_v2")
            for page in listing.paginate(Bucket=self._bucket, Prefix=self._prefix + folder):
                for found in page.get("Contents", []):
                    yield found["Key"].removeprefix(self._prefix), found

    def make_way(self, *, of_history: str, for_history: str) -> None:
        raise DqError(
            f"s3://{self._bucket}/{self._prefix} holds the report of another history; "
            "set DQ_HISTORY_URL to that one, or DQ_S3_PREFIX to another place"
        )

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        from botocore.exceptions import BotoCoreError, ClientError

        try:
            yield
        except (BotoCoreError, ClientError, ValueError) as error:
            raise DqError(f"s3_site in the bucket {self._bucket} cannot be used: {error}") from None
