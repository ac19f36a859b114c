"""Bytes to text."""

import codecs
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import PurePath

from verglas.readings.notes import Notes

# Short tables do not tell the other code pages apart: a lone "°C" passes for Chinese. They need a setting.
_NARROW = ["utf_8", "cp1252"]
_WIDE = ["utf_16", "utf_16_le", "utf_32"]
_SAMPLE_BYTES = 2**23


def as_utf8(name: str, blocks: Iterable[bytes], encoding: str | None, notes: Notes) -> Iterator[bytes]:
    """The same text in UTF-8, without byte order marks. Raises ``UnicodeError`` for what is not text."""
    blocks = iter(blocks)
    start = b""
    for start in () if encoding else blocks:
        if not start.isascii() or b"\0" in start[:4]:
            break
        yield start
        start = b""
    # The encoding shows in whole lines only, as a block may end inside a character.
    while start and len(start) < _SAMPLE_BYTES and _whole_lines(start).isascii() and b"\0\n" not in start:
        if not (block := next(blocks, b"")):
            break
        start += block
    if not (start or encoding):
        return
    found = encoding or _encoding_of(start)
    if found == "cp1252" and not encoding:
        what = "Read as Windows-1252 (if letters look wrong, set encoding in a --mapping file)"
        notes.name(what, PurePath(name).name)
    decoder = codecs.getincrementaldecoder(found)("replace")
    for block in chain([start], blocks):
        yield decoder.decode(block).replace("\ufeff", "").encode(errors="replace")


def _whole_lines(block: bytes) -> bytes:
    """Up to the last line end, at an even length for the sake of UTF-16."""
    end = max(block.rfind(b"\n"), block.rfind(b"\r"), 0)
    return block[: end + end % 2]


def _encoding_of(block: bytes) -> str:
    from charset_normalizer import from_bytes

    sample = _whole_lines(block)
    sample = block if sample.isascii() and b"\0" not in sample else sample
    is_wide = b"\0" in block[:4] or block.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    candidates = _WIDE if is_wide else _NARROW
    matches = from_bytes(sample, cp_isolation=candidates, threshold=1000, preemptive_behaviour=False)
    if not matches:
        raise UnicodeError(
            "not text in a known encoding. Save it as UTF-8, or set encoding in a --mapping file."
        )
    return "utf_8" if any(match.encoding == "utf_8" for match in matches) else matches[0].encoding
