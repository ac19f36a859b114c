from types import SimpleNamespace

from verglas.errors import VerglasError
from verglas.service.feeding.rota import Rota


def test_the_longest_overdue_goes_first_and_fails_alone():
    troubles, polled = {}, []
    rota = Rota(SimpleNamespace(troubles={}, report_trouble=troubles.__setitem__))

    def broken():
        polled.append("broken")
        # As another thread would, while this poll is under way.
        rota.take_turn()
        raise VerglasError("It is down.")

    rota.add("later", lambda: polled.append("later"), 3600, 3600)
    rota.add("sound", lambda: polled.append("sound"), 3600, -1)
    rota.add("broken", broken, 3600, -2)
    assert rota.take_turn() == 0
    assert rota.take_turn() > 0
    assert polled == ["broken", "sound"]
    assert troubles == {"sound": None, "broken": "It is down."}
