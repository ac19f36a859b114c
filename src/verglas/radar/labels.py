"""From the user's own labels to the shared states."""

import re
import unicodedata
from collections.abc import Mapping, Sequence

from verglas.errors import VerglasError
from verglas.surface import State, state_of, worst

_PAVING = re.compile("asphalt|concrete|cement|tarmac|pavement|road|surface")
_MIXED = {"mixed", "mix", "mixture", "patchy", "partly", "partial", "patches"}
_DOUBT = re.compile("[?!~¬]")
_JOINING = {"and", "or", "on", "with", "to"}
_DENYING = {"no", "not", "non", "free", "without", "never", "un"}


def label_key(label: str) -> str:
    """What spellings of one label share, whatever their case, letter width or closing full stop."""
    return unicodedata.normalize("NFKC", label).casefold().removesuffix(".")


def states_of(labels: Sequence[str], given: Mapping[str, str] | None = None) -> list[State]:
    """Return each label's state: the ``given`` one, or what its words say.

    A label of several states is the worst of them, and a bare "mixed" may hold any other label's state.
    A label is dry only when it says nothing else, paving aside.

    >>> [state.value for state in states_of(["dry_asphalt", "dry snow", "dry grass", "mixed"])]
    ['dry', 'snow', 'unknown', 'snow']
    """
    chosen = _checked(labels, given or {})
    states = [chosen.get(label_key(label)) or _said_by(label) for label in labels]
    mixture = worst([State.UNKNOWN, *states])
    return [
        mixture if label_key(label) not in chosen and _is_bare_mixture(label) else state
        for label, state in zip(labels, states, strict=True)
    ]


def _words(label: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", label)).casefold()
    return [word for word in re.findall(r"[^\W\d_]+", _PAVING.sub(" ", spaced)) if word not in _JOINING]


def _is_bare_mixture(label: str) -> bool:
    words = set(_words(label))
    return bool(words & _MIXED) and all(word in _MIXED or state_of(word) is State.DRY for word in words)


def _said_by(label: str) -> State:
    words = _words(label)
    if _DENYING.intersection(words) or (_DOUBT.search(label) and state_of(" ".join(words)) is State.DRY):
        return State.UNKNOWN
    for phrase in (label, " ".join(words)):
        if (state := state_of(phrase)) is not State.UNKNOWN:
            return state
    return worst(map(state_of, words))


def _checked(labels: Sequence[str], given: Mapping[str, str]) -> dict[str, State]:
    known = {label_key(label) for label in labels}
    for label, state in given.items():
        if label_key(label) not in known:
            raise VerglasError(f"No reading is labelled '{label}'. The labels are: {', '.join(labels)}.")
        if state.casefold() not in set(State):
            raise VerglasError(f"'{state}' is not a state. Map '{label}' to one of: {', '.join(State)}.")
    return {label_key(label): State(state.casefold()) for label, state in given.items()}
