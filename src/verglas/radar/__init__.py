"""The surface state from radar and other multi-channel sensors, steady over time."""

import lazy_loader

# Names load on first use, so that classifying does not wait for what only training needs.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
