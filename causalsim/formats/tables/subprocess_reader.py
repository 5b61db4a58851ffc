"""Decompress a file in a subprocess, which is killed if it exceeds its memory or CPU time limit.

The sizes that a file declares may be false, and there are too many kinds of decompression bomb to check for each.
Both sides of the protocol are here: run as `__main__`, this module is the subprocess.
"""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from importlib import import_module
from typing import Any

import psutil

from causalsim import limits
from causalsim.data.column_notes import ColumnNote
from causalsim.errors import CausalSimError

# The limits grow with `size`, the file's bytes before shared strings and dictionaries are expanded.
_BASE_CPU_SECONDS, _CPU_SECONDS_PER_BYTE = 1.5, 1e-6
_MEMORY_PER_BYTE, _MEMORY_PER_CELL = 8, 100
_READERS = {"Excel": "excel", "Parquet": "parquet"}


def build_read_error(format_name: str, cause: object) -> CausalSimError:
    return CausalSimError(f"Cannot read the file as {format_name}: {str(cause)[:200]}")


def read_in_subprocess(format_name: str, data: bytes, size: int, notes: list[str], **options: object) -> bytes:
    """Call `read_chunks` of the reader module for `format_name` in a subprocess, and return the concatenated chunks."""
    command = [sys.executable, "-P", "-m", __name__, format_name]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"}
    pipe = subprocess.PIPE
    with (
        subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=environment) as child,
        ThreadPoolExecutor(1) as executor,
    ):
        assert child.stdout
        # On Windows the child is a launcher, so the worker reports its own process ID.
        worker = psutil.Process(int(child.stdout.readline()))
        future = executor.submit(_send_request, child, {"length": len(data), "options": options}, data)
        try:
            with suppress(psutil.NoSuchProcess):
                memory_limit = worker.memory_info().rss + limits.UNPACKED_BYTES
                memory_limit += min(_MEMORY_PER_BYTE * size, _MEMORY_PER_CELL * limits.TABLE_CELLS)
                cpu_limit = sum(worker.cpu_times()[:2]) + _BASE_CPU_SECONDS + _CPU_SECONDS_PER_BYTE * size
                while wait([future], 0.01).not_done:
                    if worker.memory_info().rss > memory_limit or sum(worker.cpu_times()[:2]) > cpu_limit:
                        raise _build_size_error()
        finally:
            with suppress(psutil.NoSuchProcess):
                worker.kill()
    if future.exception():  # the worker died, as it does when an allocation fails
        raise _build_size_error()
    response, content = future.result()
    if "error" in response:
        raise CausalSimError(response["error"])
    notes += response["notes"]
    return content


def _build_size_error() -> CausalSimError:
    return CausalSimError(
        "The file is damaged, or too large once unpacked. Look for long text in many rows, or a stray cell far from "
        "the table, or save the table as CSV."
    )


def _send_request(child: subprocess.Popen[bytes], request: object, data: bytes) -> tuple[dict[str, Any], bytes]:
    assert child.stdin and child.stdout
    with child.stdin:
        child.stdin.writelines([json.dumps(request).encode(), b"\n", data])
    response = json.loads(child.stdout.readline())
    if len(content := child.stdout.read(response["length"])) < response["length"]:
        raise EOFError
    response["notes"] = [
        note if isinstance(note, str) else ColumnNote.from_template(**note) for note in response["notes"]
    ]
    return response, content


def _handle_request(format_name: str) -> None:
    if format_name in _READERS:  # Arrow would import pandas, which takes longer than most files
        sys.modules["pandas"] = None  # type: ignore[assignment]
    reader = import_module(f"causalsim.formats.tables.{_READERS.get(format_name, 'statistical')}")
    print(os.getpid(), flush=True)
    request = json.loads(sys.stdin.buffer.readline())
    notes: list[str] = []
    response: dict[str, object] = {}
    chunks = []
    try:
        chunks = reader.read_chunks(sys.stdin.buffer.read(request["length"]), notes, **request["options"])
    except MemoryError:
        response["error"] = str(_build_size_error())
    except BaseException as error:  # damaged files raise errors of every class, and a panic in Rust is no Exception
        response["error"] = str(error if isinstance(error, CausalSimError) else build_read_error(format_name, error))
    response["notes"] = [vars(note) if isinstance(note, ColumnNote) else note for note in notes]
    sys.stdout.buffer.writelines([json.dumps(response | {"length": sum(map(len, chunks))}).encode(), b"\n", *chunks])
    sys.stdout.flush()


if __name__ == "__main__":
    _handle_request(sys.argv[1])
