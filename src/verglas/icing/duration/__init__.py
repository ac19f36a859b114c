"""How long a water film takes to freeze, once the road has reached its freezing point.

The scikit-learn estimators are in ``verglas.icing.duration.estimators``.
"""

from verglas.icing.duration.comparison import Comparison, compare
from verglas.icing.duration.episodes import Episodes, cut_episodes
from verglas.icing.duration.examples import Examples
from verglas.icing.duration.film import simulated_films
from verglas.icing.duration.model import DurationModel
from verglas.icing.duration.outlook import film_outlook, latest_conditions
from verglas.icing.duration.tables import read_examples
from verglas.icing.duration.training import fit

__all__ = [
    "Comparison",
    "DurationModel",
    "Episodes",
    "Examples",
    "compare",
    "cut_episodes",
    "film_outlook",
    "fit",
    "latest_conditions",
    "read_examples",
    "simulated_films",
]
