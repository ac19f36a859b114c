"""Bytes to text."""

import codecs
from collections.abc import Iterable, Iterator

_LIKELY = ["utf_8", "utf_16", "utf_16_le", "utf_32", "cp1252"]


def encoding_of(sample: bytes) -> str:
    """The encoding in which ``sample`` is text."""
    from charset_normalizer import from_bytes

    match = from_bytes(sample, cp_isolation=_LIKELY, preemptive_behaviour=False).best()
    if match is None:
        raise UnicodeError(
            "not text in a known encoding. Save it as UTF-8, or set encoding in a --mapping file."
        )
    return match.encoding


def text_of(content: bytes) -> str:
    """A whole small file as text."""
    return b"".join(as_utf8([content], None)).decode()


def as_utf8(blocks: Iterable[bytes], encoding: str | None) -> Iterator[bytes]:
    """The same text in UTF-8, without byte order marks."""
    decoder = None
    for block in blocks:
        if decoder is None and encoding is None and block.isascii() and b"\0" not in block[:4]:
            yield block
            continue
        if decoder is None:
            # The sample ends with a line, at an even length, so that no character is cut in two.
            end = block.rfind(b"\n")
            sample = block if block[:end].isascii() or end < 0 else block[: end + end % 2]
            decoder = codecs.getincrementaldecoder(encoding or encoding_of(sample))("replace")
        yield decoder.decode(block).replace("\ufeff", "").encode(errors="replace")
