"""Recognition of binary files that no reader accepts, so that the error names the format and how to export it."""

import re
import zlib
from contextlib import suppress

from causalsim.errors import CausalSimError

_GZIP = b"\x1f\x8b"
_R_DATA = re.compile(rb"RD[ABX][23]\n|X\n\0\0\0[\2\3]")
_COMPRESSED = re.compile(_GZIP + rb"|BZh[1-9]1AY&SY|\xfd7zXZ\0")


def reject_unsupported_binary(data: bytes, r_export: str) -> None:
    """Raise `CausalSimError` if `data` is an R data file or is compressed. `r_export` is the R call to export it."""
    prefix = data[:4096]
    if prefix.startswith(_GZIP):
        with suppress(zlib.error):
            prefix = zlib.decompressobj(wbits=31).decompress(prefix, max_length=8)
    if _R_DATA.match(prefix):
        raise CausalSimError(
            f"This is an R data file (RData or rds), which is not read. In R, export it with {r_export}."
        )
    if _COMPRESSED.match(data):
        raise CausalSimError(f"The file is compressed. Unpack it or, if R saved it, export it with {r_export}.")
