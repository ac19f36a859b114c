"""How long a water film takes to freeze, once the road has reached its freezing point.

The scikit-learn estimators are in ``verglas.icing.duration.estimators``.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
