"""The control room over HTTP: its API, and the guard in front of the API and the console alike."""

import lazy_loader

# Every command loads `Role`, and few need FastAPI.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
