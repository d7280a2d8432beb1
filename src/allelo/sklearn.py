"""Feature selection for scikit-learn."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, MetaEstimatorMixin, is_classifier
from sklearn.feature_selection import SelectorMixin
from sklearn.model_selection import check_cv, cross_val_score
from sklearn.utils import check_random_state, get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from allelo import checks
from allelo.api import maximize
from allelo.arrays import Bools, Ints
from allelo.space import Count, Space


class FeatureSelector(SelectorMixin, MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """Keeps the features with the best cross-validated score among `budget` subsets; of equals, the fewest.

    After `fit`, `support_` marks them, `best_score_` is their score, and `result_` is the search's `Result`.
    """

    def __init__(
        self,
        estimator: Any,
        *,
        cv: Any = 5,
        scoring: Any = None,
        max_features: int | None = None,
        budget: int = 200,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.estimator, self.cv, self.scoring, self.max_features = estimator, cv, scoring, max_features
        self.budget, self.n_jobs, self.random_state = budget, n_jobs, random_state

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        X = validate_data(self, X, accept_sparse="csc", ensure_all_finite=not get_tags(self).input_tags.allow_nan)
        n = X.shape[1]
        most = n if self.max_features is None else checks.whole("max_features", self.max_features)
        # Fixed once, or each subset would be scored on other data.
        folds = list(check_cv(self.cv, y, classifier=is_classifier(self.estimator)).split(X, y, groups))

        def score(mask: Ints) -> float:
            options = {"cv": folds, "scoring": self.scoring, "n_jobs": self.n_jobs, "error_score": "raise"}
            return float(cross_val_score(self.estimator, X[:, np.flatnonzero(mask)], y, **options).mean())

        space = Space([2] * n, [Count(1, 1, most) if most < n else any])
        seed = int(check_random_state(self.random_state).randint(2**31))
        start = None if most < n else np.ones(n, int)
        result = self.result_ = maximize(
            score, space, budget=self.budget, seed=seed, noisy=False, start=start, progress=False
        )
        equals = [x for x, value in result.top(result.nfev) if value == result.fun]
        self.support_, self.best_score_ = min(equals, key=np.sum, default=np.arange(n) < most).astype(bool), result.fun
        return self

    def _get_support_mask(self) -> Bools:
        check_is_fitted(self)
        return np.asarray(self.support_)

    def __sklearn_tags__(self) -> Any:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator)
        tags.input_tags.allow_nan, tags.input_tags.sparse = inner.input_tags.allow_nan, inner.input_tags.sparse
        return tags
