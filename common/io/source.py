"""A file or a pipe as bytes or lines, unpacked if it is gzipped, within the limits."""

import gzip
import io
import re
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO

import chardet

from common.errors import MgtkitError
from common.io import limits

STANDARD_INPUT = Path("-")
UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
WINDOWS = ("cp1252", "cp1251", "cp1250")
_HEAD_BYTES = 2**20
_UNDECODED = re.compile("[\udc80-\udcff]")


class UnreadableError(MgtkitError):
    """A fault of one whole file, which a job over many files can report and pass by."""

    def __init__(self, source: Source, reason: str) -> None:
        super().__init__(f"{source.name}: {reason}")
        self.reason = reason


class _Reader(io.RawIOBase):
    def __init__(self, read: Callable[[int], bytes]) -> None:
        self._read = read

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


class Source:
    def __init__(self, path: Path) -> None:
        self.path, self.name = path, "stdin" if path == STANDARD_INPUT else path.as_posix()
        self.is_file = path != STANDARD_INPUT and path.is_file()
        if path != STANDARD_INPUT and not path.exists():
            raise MgtkitError(f"{path}: no such file or folder")

    @cached_property
    def _pipe(self) -> tuple[bytes, BinaryIO]:
        """Its start is kept, so that it can be looked at and then read."""
        pipe = sys.stdin.buffer if self.path == STANDARD_INPUT else self.path.open("rb")
        return pipe.read(2 * _HEAD_BYTES), pipe

    def keep_in_memory(self) -> None:
        """Let a pipe be read more than once."""
        if not self.is_file:
            head, pipe = self._pipe
            self._pipe = (
                self._within_limit(head + pipe.read(limits.MAX_WHOLE_BYTES + 1)),
                io.BytesIO(),
            )

    @contextmanager
    def _open(self, *, start_only: bool = False) -> Iterator[BinaryIO]:
        with ExitStack() as stack:
            if self.is_file:
                file = stack.enter_context(self.path.open("rb"))
            else:
                head, rest = (
                    io.BytesIO(self._pipe[0]),
                    io.BytesIO() if start_only else self._pipe[1],
                )
                file = io.BufferedReader(_Reader(lambda size: head.read(size) or rest.read(size)))
            try:
                yield self._unpacked(file) if file.peek(2)[:2] == b"\x1f\x8b" else file
            except (EOFError, gzip.BadGzipFile, zlib.error) as error:
                raise UnreadableError(self, f"the gzip file is damaged ({error})") from error

    def _unpacked(self, packed: BinaryIO) -> BinaryIO:
        packed_bytes = 0

        def read_packed(size: int) -> bytes:
            nonlocal packed_bytes
            packed_bytes += len(data := packed.read(size))
            return data

        def read(size: int) -> bytes:
            if file.tell() > max(limits.MAX_WHOLE_BYTES, limits.MAX_GZIP_RATIO * packed_bytes):
                raise UnreadableError(
                    self, f"it unpacks to over {limits.MAX_GZIP_RATIO} times its size"
                )
            return file.read(size)

        file = gzip.GzipFile(fileobj=_Reader(read_packed))
        return io.BufferedReader(_Reader(read))

    @cached_property
    def head(self) -> bytes:
        with self._open(start_only=True) as file:
            return file.read(_HEAD_BYTES)

    def _within_limit(self, data: bytes) -> bytes:
        if len(data) > limits.MAX_WHOLE_BYTES:
            raise UnreadableError(
                self, f"it is larger than {limits.MAX_WHOLE_BYTES // limits.MIB} MiB"
            )
        return data

    def whole(self) -> io.BytesIO:
        with self._open() as file:
            return io.BytesIO(self._within_limit(file.read(limits.MAX_WHOLE_BYTES + 1)))

    def archive(self) -> io.BytesIO:
        """The bytes of a .docx or .xlsx file. zipfile unpacks no more than a member declares."""
        data = self.whole()
        with zipfile.ZipFile(data) as archive:
            if sum(member.file_size for member in archive.infolist()) > limits.MAX_WHOLE_BYTES:
                raise UnreadableError(
                    self, f"it unpacks to over {limits.MAX_WHOLE_BYTES // limits.MIB} MiB"
                )
        return data

    def encoding(self, candidates: tuple[str, ...]) -> str | None:
        """None for a binary file."""
        return chardet.detect(
            self.head,
            max_bytes=_HEAD_BYTES,
            include_encodings=candidates,
            no_match_encoding="utf-8",
        )["encoding"]

    def lines(self, candidates: tuple[str, ...] = UNICODE + WINDOWS) -> Iterator[str]:
        """With their endings, unaltered."""
        if not (encoding := self.encoding(candidates)):
            raise UnreadableError(
                self, "it is a binary file, or of a kind that mgtkit does not read"
            )
        with self._open() as binary:
            file = io.TextIOWrapper(binary, encoding, "surrogateescape", newline="")
            number = 0
            try:
                while line := file.readline(limits.MAX_LINE_CHARACTERS + 1):
                    number += 1
                    if len(line) > limits.MAX_LINE_CHARACTERS:
                        longest = f"{limits.MAX_LINE_CHARACTERS:,}"
                        raise UnreadableError(
                            self, f"line {number} is longer than {longest} characters"
                        )
                    if not line.isascii() and _UNDECODED.search(line):
                        raise UnreadableError(
                            self, f"line {number} is not UTF-8; save the file as UTF-8"
                        )
                    yield line
            except UnicodeError as error:
                raise UnreadableError(
                    self, f"it is not valid {encoding}; save it as UTF-8"
                ) from error
