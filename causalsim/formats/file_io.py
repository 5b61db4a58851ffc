"""File input and output: size-limited reading, text decoding and atomic writing."""

import os
import re
import secrets
import shutil
import sys
import time
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import BinaryIO

from bs4.dammit import UnicodeDammit

from causalsim import limits
from causalsim.errors import CausalSimError

type Source = str | os.PathLike[str] | BinaryIO
# The suffix of a file that is still being written. Only a killed process leaves one, until the next write.
TEMPORARY_SUFFIX = ".causalsim-unfinished"
LOCK_ATTEMPTS = 100


def read_bytes(source: Source, limit: int) -> bytes:
    """Return the content of `source`, or raise `CausalSimError` if it exceeds `limit` bytes.

    >>> from io import BytesIO
    >>> read_bytes(BytesIO(b"A,B"), limit=10)
    b'A,B'
    """
    try:
        if not isinstance(source, str | os.PathLike):
            return _read_open_file(source, limit)
        path = Path(os.path.expanduser(source))
        if not path.is_file():  # a pipe or a device might never end
            raise CausalSimError(f"There is no file at {str(path)[:300]!r}.")
        limits.check_size("bytes in the file", path.stat().st_size, limit)
        with path.open("rb") as file:
            return _read_open_file(file, limit)
    except CausalSimError:
        raise
    except (OSError, ValueError) as error:
        raise CausalSimError(f"Cannot read the file: {str(error)[:300]}") from None


def _read_open_file(file: BinaryIO, limit: int) -> bytes:
    if not hasattr(file, "read") or not isinstance(file.read(0), bytes):
        raise CausalSimError(f"Give a path or a file opened in binary mode, not a {type(file).__name__}.")
    if hasattr(file, "seekable") and file.seekable():
        file.seek(0)  # an upload may have been read before
    data = file.read(limit + 1)
    if len(data) > limit:
        raise CausalSimError(f"Too many bytes in the file: the limit is {limit:,}.")
    return data


def decode_text(data: bytes) -> str:
    """Decode `data` in the encoding of its byte-order mark, else as UTF-8, else as Windows-1252.

    >>> decode_text("Größe".encode("cp1252"))
    'Größe'
    """
    return UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""


def write_text(path: str | os.PathLike[str], text: str, *, overwrite: bool = True) -> None:
    """Write `text` to `path` atomically, as UTF-8. `overwrite` is as for `write_files`."""
    write_files([(path, text)], overwrite=overwrite)


def write_files(files: Iterable[tuple[str | os.PathLike[str], str | bytes | None]], *, overwrite: bool = True) -> None:
    """Save each text as UTF-8, or delete its file if it is None. Either all of this happens, or none of it.

    A file that is replaced keeps its permissions and its symbolic links. A pipe or a device is simply written to.

    Without `overwrite`, files are created exclusively and none is deleted: one that exists, even if another process
    created it a moment ago, raises `CausalSimError`. Of two writers of the same files, exactly one succeeds.
    """
    temporary_paths: dict[Path, Path | None] = {}
    locked_directories = set[Path]()
    with ExitStack() as cleanup:
        try:
            for name, text in files:
                path = Path(os.path.expanduser(name))
                text = text.encode() if isinstance(text, str) else text
                if text is not None and is_stream(path):
                    with path.open("ab") as stream:
                        stream.write(text)
                    continue
                path = path if text is None else Path(os.path.realpath(path))
                if path.parent not in locked_directories:
                    locked_directories.add(path.parent)
                    _lock_directory(path.parent, cleanup)
                temporary_paths[path] = None if text is None else _write_temporary_file(path, text, cleanup)
            if overwrite:
                _replace_files(temporary_paths, cleanup)
            else:
                _create_files(temporary_paths)
        except CausalSimError:
            raise
        except OSError as error:
            raise CausalSimError(f"Cannot write {name}: {error.strerror or error}.") from error
        except (TypeError, ValueError) as error:
            raise CausalSimError(f"Cannot write the file: {error}") from error


def is_stream(path: Path) -> bool:
    """Return whether `path` is a pipe, a device or an open file descriptor, which a rename cannot replace."""
    is_descriptor = re.fullmatch(r"/dev/std(out|err)|/(dev|proc/\w+)/fd/\d+", os.path.abspath(path))
    return bool(is_descriptor) or (path.exists() and not path.is_file() and not path.is_dir())


def remove_abandoned_files(directory: Path) -> None:
    """Delete the temporary files that killed processes left in `directory`, unless a process is writing there."""
    with ExitStack() as cleanup:
        _lock_directory(directory, cleanup)


def _lock_directory(directory: Path, cleanup: ExitStack) -> None:
    """Hold the shared lock that marks the temporary files in `directory` as in use, after deleting abandoned ones.

    Where a directory cannot be locked, as on Windows and NFS, nothing is deleted.
    """
    if sys.platform == "win32":
        return
    import fcntl

    with suppress(OSError):
        cleanup.callback(os.close, descriptor := os.open(directory, os.O_RDONLY | os.O_DIRECTORY))
        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            for path in directory.glob(f".*{TEMPORARY_SUFFIX}"):
                path.unlink()
        # Another writer's exclusive lock is brief, but an unrelated program's may last.
        for _ in range(LOCK_ATTEMPTS):
            with suppress(BlockingIOError):
                return fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
            time.sleep(0.01)


def _create_temporary_path(path: Path, cleanup: ExitStack) -> Path:
    temporary_path = path.with_name(f".{secrets.token_hex(6)}{TEMPORARY_SUFFIX}")

    @cleanup.callback
    def remove_file() -> None:
        if os.path.lexists(temporary_path):
            temporary_path.unlink()

    return temporary_path


def _write_temporary_file(path: Path, data: bytes, cleanup: ExitStack) -> Path:
    with (temporary_path := _create_temporary_path(path, cleanup)).open("xb") as file:
        with suppress(FileNotFoundError):
            # A rename would not notice that the file is read-only, or a directory.
            os.close(os.open(path, os.O_WRONLY | os.O_APPEND))
            shutil.copymode(path, temporary_path)
        file.write(data)
        file.flush()
        os.fsync(file.fileno())  # some file systems report a full disk only here
    return temporary_path


def _create_files(temporary_paths: dict[Path, Path | None]) -> None:
    """Reserve each path by exclusive creation, move its temporary file there, and roll back on failure."""
    with ExitStack() as rollback:
        for path, temporary_path in temporary_paths.items():
            if temporary_path:
                try:
                    path.touch(exist_ok=False)
                except FileExistsError:
                    message = f"{path} exists. Choose another output, or pass --force (force=True in Python)."
                    raise CausalSimError(message) from None
                rollback.callback(path.unlink)
                temporary_path.replace(path)
        rollback.pop_all()


def _replace_files(temporary_paths: dict[Path, Path | None], cleanup: ExitStack) -> None:
    """Move the temporary files to their paths, and roll back on failure.

    With several files, all old ones are removed, in reverse order, before any new one appears. So even a killed process
    leaves no mixture of old and new files.
    """
    with ExitStack() as rollback:
        for path in reversed(temporary_paths):
            if path.is_file() and (len(temporary_paths) > 1 or not temporary_paths[path]):
                rollback.callback(path.replace(_create_temporary_path(path, cleanup)).replace, path)
        for path, temporary_path in temporary_paths.items():
            if temporary_path:
                temporary_path.replace(path)
                if len(temporary_paths) > 1:
                    rollback.callback(path.unlink)
        rollback.pop_all()
