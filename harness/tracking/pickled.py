"""Telling pickles from other files without loading them, since loading one can run any code."""

import bz2
import gzip
import lzma
import pickletools
import re
import zipfile
import zlib
from pathlib import Path

HEAD = 2**16  # bytes, which hold any header of NumPy's
# The two oldest protocols have no signature.
ENDINGS = {".pkl", ".pickle", ".pck", ".joblib", ".dill", ".cloudpickle"}
OPCODES = {opcode.code.encode("latin-1") for opcode in pickletools.opcodes}
UNPACKERS = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}


def is_pickled(file: Path) -> bool:
    """Also a compressed one, a NumPy array of objects, and a zip file with either, as torch.save writes."""
    if _is_named_so(file.name):
        return True
    with file.open("rb") as opened:
        head = opened.read(HEAD)
    try:
        if head.startswith(b"PK\x03\x04"):
            return _zip_has_one(file)
        for signature, unpack in UNPACKERS.items():
            if head.startswith(signature):
                with unpack(file, "rb") as unpacked:  # type: ignore[operator]
                    return _starts_like_one(unpacked.read(HEAD))
        if re.match(rb"\x78[\x01\x5e\x9c\xda]", head):  # joblib's default compression
            return _starts_like_one(zlib.decompressobj().decompress(head, HEAD))
    except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error, lzma.LZMAError):
        return False  # it only starts like such a file, so a loader can't unpack it either
    return _starts_like_one(head)


def _is_named_so(name: str) -> bool:
    return not ENDINGS.isdisjoint(Path(name.lower()).suffixes)


def _starts_like_one(head: bytes) -> bool:
    if head.startswith(b"\x93NUMPY"):
        return b"'|O'" in head[8:].partition(b"}")[0]
    # The length of a safetensors file's header can look like a protocol, but no opcode follows that.
    return bool(re.match(rb"\x80[\x02-\x05]", head)) and head[2:3] in OPCODES


def _zip_has_one(file: Path) -> bool:
    with zipfile.ZipFile(file) as archive:
        for name in archive.namelist():
            with archive.open(name) as member:
                if _is_named_so(name) or _starts_like_one(member.read(HEAD)):
                    return True
    return False
