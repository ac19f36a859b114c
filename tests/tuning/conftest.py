import numpy as np
import pytest


@pytest.fixture(scope="session")
def blobs():
    """Three overlapping classes of unequal size, in a mixed order."""
    random = np.random.default_rng(0)
    codes = random.choice(3, 240, p=[0.5, 0.3, 0.2])
    features = random.normal(size=(240, 4)) + 1.5 * np.eye(4)[codes]
    return features, np.array(["wet", "dry", "ice"])[codes]


@pytest.fixture(scope="session")
def waves():
    random = np.random.default_rng(1)
    features = random.normal(size=(200, 3))
    return features, np.sin(2 * features[:, 0]) + 0.5 * features[:, 1] + random.normal(0, 0.2, 200)
