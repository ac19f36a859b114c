"""RBF support vector machines, and the search for their settings by grid or particle swarm.

    folds = group_folds(groups)                          # or time_folds(times), block_folds(rows)
    problem = Problem.classification(features, labels, folds, weights=balanced_weights(labels))
    tuned = swarm_search(problem, seed=0)                # or grid_search(problem)
    machine = fit_svc(features, labels, tuned.setting, weights=balanced_weights(labels))
    machine.predict(other_features)

Scale the features first: nothing here does. Names load on first use, so that predicting with a stored
``RbfMachine`` needs NumPy alone.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
