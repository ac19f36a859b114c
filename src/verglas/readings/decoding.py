"""Bytes to text."""

import codecs
from collections.abc import Iterable, Iterator
from pathlib import PurePath

from verglas.readings.notes import Notes

# Short tables do not tell the other code pages apart: a lone "°C" passes for Chinese. They need a setting.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_32", "cp1252"]


def as_utf8(name: str, blocks: Iterable[bytes], encoding: str | None, notes: Notes) -> Iterator[bytes]:
    """The same text in UTF-8, without byte order marks. Raises ``UnicodeError`` for what is not text."""
    decoder = None
    for block in blocks:
        if decoder is None and encoding is None and block.isascii() and b"\0" not in block[:4]:
            yield block
            continue
        if decoder is None:
            found = encoding or _encoding_of(block)
            if not encoding and found == "cp1252":
                what = "Read as Windows-1252 (if letters look wrong, set encoding in a --mapping file)"
                notes.name(what, PurePath(name).name)
            decoder = codecs.getincrementaldecoder(found)("replace")
        yield decoder.decode(block).replace("\ufeff", "").encode(errors="replace")


def _encoding_of(block: bytes) -> str:
    from charset_normalizer import from_bytes

    # The sample ends with a line, at an even length, so that no character is cut in two.
    end = block.rfind(b"\n")
    sample = block if end < 0 or block[:end].isascii() else block[: end + end % 2]
    candidates = _ENCODINGS if b"\0" in block[:64] or block[0] >= 0xFE else ["utf_8", "cp1252"]
    matches = from_bytes(sample, cp_isolation=candidates, threshold=1000, preemptive_behaviour=False)
    if not matches:
        raise UnicodeError(
            "not text in a known encoding. Save it as UTF-8, or set encoding in a --mapping file."
        )
    return (
        "utf_8"
        if b"\0" not in block[:64] and any(m.encoding == "utf_8" for m in matches)
        else matches[0].encoding
    )
