"""Column names reduced to what stays the same however people write them."""

import re
import unicodedata
from functools import lru_cache

_SYMBOLS = str.maketrans({"%": " pct ", "°": " deg ", "º": " deg ", "˚": " deg ", "µ": "u", "μ": "u"})
LONGEST_NAME = 100
"""A longer text is no known name, and is spared the search for one."""
_BRACKETS = re.compile(r"[(\[（][^()\[\]（）]*[)\]）]\s*$")


@lru_cache(maxsize=8192)
def words(name: str) -> tuple[str, ...]:
    """The words of a name, in lower case and without accents."""
    plain = unicodedata.normalize("NFKD", name.translate(_SYMBOLS)).translate(_SYMBOLS)
    plain = "".join(letter for letter in plain if not unicodedata.combining(letter))
    return tuple(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", plain).casefold()))


def key(name: str) -> str:
    """A name without case, accents, spaces or punctuation.

    >>> key("Road Temp. (°C)")
    'roadtempdegc'
    """
    return "".join(words(name))


def bare_key(name: str) -> str:
    """The key of a name without the remark in brackets at its end."""
    return key(_BRACKETS.sub("", name)) or key(name)
