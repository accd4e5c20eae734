"""JSON Lines: an object on each line, whose keys are the columns."""

from collections.abc import Collection, Iterator

import msgspec

from dq.files.errors import BadFile
from dq.files.names import MAX_COLUMNS, spelled_as
from dq.files.table import EMPTY_TEXT, BrokenRow, Chunk, FileTable
from dq.files.text import File, Lines
from dq.project.suites.file_options import FileOptions

_CELLS = 200_000
# Raw, so that a number keeps its digits as they were written.
_RECORD = msgspec.json.Decoder(dict[str, msgspec.Raw])
_TEXT = msgspec.json.Decoder(str)


class JsonLines(FileTable):
    has_empty_text = True

    def __init__(self, file: File, options: FileOptions, expected: Collection[str]) -> None:
        super().__init__(file, options)
        keys: dict[str, object] = {}
        for _, line, record in _records(file.lines()):
            if not keys and line.lstrip().startswith("["):
                raise BadFile("it holds a JSON array; write one object on each line")
            keys.update(record or {})
            if len(keys) > MAX_COLUMNS:
                break
        if not keys:
            raise BadFile("no line of it is a JSON object" if file.size else "it is empty")
        self._keys = list(keys)
        self._documents: set[str] = set()
        self._nested: set[str] = set()
        self._texts: set[str] = set()
        self.names = spelled_as(expected, self._keys)

    def holds_json(self, position: int) -> bool:
        return self._keys[position] in self._nested - self._texts

    def read_as_json(self, position: int) -> None:
        self._documents.add(self._keys[position])

    def chunks(self) -> Iterator[Chunk]:
        lines = self.file.lines()
        chunk = Chunk()
        for number, line, record in _records(lines):
            if record is None:
                chunk.broken.append(BrokenRow(number, "is not a JSON object", [line.strip()]))
            else:
                chunk.lines.append(number)
                chunk.rows.append([self._cell(key, record.get(key)) for key in self._keys])
            # Absent keys take up no bytes, so the cells are counted too.
            if lines.bytes_read != chunk.bytes_read or len(chunk.rows) * len(self._keys) > _CELLS:
                yield chunk
                chunk = Chunk(bytes_read=lines.bytes_read)
        yield chunk

    def _cell(self, key: str, value: msgspec.Raw | None) -> str:
        written = "null" if value is None else str(value, "utf-8")
        if written[0] == '"' and key not in self._documents:
            self._texts.add(key)
            text = _TEXT.decode(written)
            return "" if text in (self.options.nulls or ()) else text or EMPTY_TEXT
        if written[0] in "{[":
            self._nested.add(key)
        return "" if written == "null" else written


def _records(lines: Lines) -> Iterator[tuple[int, str, dict[str, msgspec.Raw] | None]]:
    for number, line in enumerate(lines, 1):
        if not line.isspace():
            try:
                record = _RECORD.decode(line)
            except (msgspec.DecodeError, RecursionError):
                record = None
            yield number, line, record
