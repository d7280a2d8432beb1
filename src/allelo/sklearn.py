"""Feature selection for scikit-learn."""

from typing import Any, Self

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, MetaEstimatorMixin, is_classifier
from sklearn.feature_selection import SelectorMixin
from sklearn.metrics import check_scoring
from sklearn.model_selection import check_cv, cross_val_score
from sklearn.utils import _safe_indexing, check_random_state, get_tags  # _safe_indexing is in the public API
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.validation import check_is_fitted, validate_data

from allelo import checks
from allelo.api import maximize
from allelo.arrays import Bools, Ints
from allelo.space import Count, Space


class FeatureSelector(SelectorMixin, MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """Keeps the subset of features with the best cross-validated score; of equals, the smallest.

    Args:
        estimator: What is scored on each subset. The data may be whatever it takes.
        cv, scoring, n_jobs: As for `cross_val_score`. Every subset is scored on the same folds.
        max_features: The most features to keep.
        budget: How many subsets to score.
        random_state: Makes the search repeatable.

    Attributes:
        support_: Marks the features that are kept.
        best_score_: Their score.
        result_: The search's `Result`.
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
        self.estimator = estimator
        self.cv = cv
        self.scoring = scoring
        self.max_features = max_features
        self.budget = budget
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, groups: Any = None, **params: Any) -> Self:
        """Search for the best subset.

        Args:
            X, y: The data.
            groups: For a splitter such as `GroupKFold`.
            params: For the estimator's `fit`. If metadata routing is on, they go wherever they are requested.
        """
        finite = not get_tags(self).input_tags.allow_nan
        is_frame = hasattr(X, "columns")  # it stays one, so that the estimator sees its names and types
        X = validate_data(self, X, skip_check_array=is_frame, dtype=None, accept_sparse="csc", ensure_all_finite=finite)
        n = X.shape[1]
        most = n if self.max_features is None else checks.whole("max_features", self.max_features)
        for_splitter, params = self._routed(groups, params)
        folds = list(self._splitter(y).split(X, y, **for_splitter))
        options = {"cv": folds, "scoring": self.scoring, "n_jobs": self.n_jobs, "params": params}

        def score(mask: Ints) -> float:
            subset = _safe_indexing(X, np.flatnonzero(mask), axis=1)
            return float(cross_val_score(self.estimator, subset, y, error_score="raise", **options).mean())

        space = Space([2] * n, [Count(1, 1, most) if most < n else any])
        seed = int(check_random_state(self.random_state).randint(2**31))
        start = None if most < n else np.ones(n, int)
        result = maximize(score, space, budget=self.budget, seed=seed, noisy=False, start=start, progress=False)
        if not result.success:
            raise ValueError("every subset of features scored NaN; check the scoring, and that no fold is too small")
        self.support_ = min((x for x, _ in result.front), key=np.sum).astype(bool)
        self.best_score_ = result.fun
        self.result_ = result
        return self

    def transform(self, X: Any) -> Any:
        """The kept columns. A DataFrame that holds more than plain numbers stays one, as an array would lose types."""
        if all(isinstance(kind, np.dtype) and kind.kind in "biuf" for kind in getattr(X, "dtypes", [])):
            return super().transform(X)
        kept = self.get_support(indices=True)
        return _safe_indexing(validate_data(self, X, skip_check_array=True, reset=False), kept, axis=1)

    def get_metadata_routing(self) -> Any:
        return self._scoring_router().add(splitter=self._splitter(), method_mapping=_from_fit("split"))

    def _routed(self, groups: Any, params: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
        """What goes to the splitter, and what goes to `cross_val_score`."""
        if not get_config()["enable_metadata_routing"]:
            return {"groups": groups}, params
        params = params if groups is None else params | {"groups": groups}
        for_splitter = process_routing(self, "fit", **params).splitter.split
        return for_splitter, {name: params[name] for name in self._scoring_router().consumes("fit", params)}

    def _scoring_router(self) -> Any:
        router = MetadataRouter(owner=type(self).__name__)
        router.add(estimator=self.estimator, method_mapping=_from_fit("fit"))
        return router.add(scorer=check_scoring(self.estimator, self.scoring), method_mapping=_from_fit("score"))

    def _splitter(self, y: Any = None) -> Any:
        return check_cv(self.cv, y, classifier=is_classifier(self.estimator))

    def _get_support_mask(self) -> Bools:
        check_is_fitted(self)
        return np.asarray(self.support_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        inner = get_tags(self.estimator).input_tags
        # The tags of a pipeline do not say whether one of its steps imputes, so NaN is left for it to judge.
        has_steps = any(hasattr(value, "fit") for value in self.estimator.get_params().values())
        tags.input_tags.allow_nan = inner.allow_nan or has_steps
        tags.input_tags.sparse = inner.sparse
        return tags


def _from_fit(callee: str) -> Any:
    return MethodMapping().add(caller="fit", callee=callee).add(caller="fit_transform", callee=callee)
