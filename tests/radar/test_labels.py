import pytest

from verglas.errors import VerglasError
from verglas.radar.labels import states_of


@pytest.mark.parametrize(
    ("label", "state"),
    [
        ("Dry", "dry"),
        ("dry_asphalt", "dry"),
        ("Asphaltwet", "wet"),
        ("WetConcrete", "wet"),
        ("moist", "wet"),
        ("standing water", "water"),
        ("black_ice_2", "ice"),
        ("dry snow", "snow"),
        ("wet+ice", "ice"),
        ("dry/wet", "wet"),
        ("asphalt", "unknown"),
        ("grass", "unknown"),
        ("not dry", "unknown"),
        ("no ice", "unknown"),
        ("almost dry", "unknown"),
        ("partly dry", "unknown"),
        ("dry?", "unknown"),
        ("!dry", "unknown"),
        ("drying", "unknown"),
        ("1", "unknown"),
    ],
)
def test_state_of_a_label(label, state):
    assert states_of([label]) == [state]


def test_a_mixed_surface_is_the_worst_that_it_may_hold():
    assert states_of(["dry", "snowy", "mixed", "wet"])[2] == "snow"
    assert states_of(["dry", "mixed"])[1] == "unknown"
    assert states_of(["a", "mixed"], {"a": "ice"})[1] == "ice"


def test_the_user_has_the_last_word():
    assert states_of(["Asphalt", "mixed", "ice"], {"asphalt": "DRY", "mixed": "wet"}) == ["dry", "wet", "ice"]


@pytest.mark.parametrize(
    ("given", "message"), [({"gras": "dry"}, "labelled 'gras'"), ({"grass": "x"}, "not a state")]
)
def test_a_slip_in_the_mapping_is_refused(given, message):
    with pytest.raises(VerglasError, match=message):
        states_of(["grass"], given)
