import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GroupKFold, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils.estimator_checks import parametrize_with_checks

from allelo.sklearn import FeatureSelector


@pytest.fixture
def table():
    return pd.DataFrame(np.random.default_rng(0).normal(size=(80, 4)), columns=list("abcd"))


def best_one(estimator, cv=2):
    return FeatureSelector(estimator, cv=cv, max_features=1, budget=5, random_state=0)


@parametrize_with_checks([FeatureSelector(LinearRegression(), cv=2, budget=3, scoring="neg_mean_squared_error")])
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def test_the_selector_finds_features_in_a_pipeline_and_keeps_their_names():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 10)), columns=list("abcdefghij"))
    folds = KFold(3, shuffle=True, random_state=0)
    selector = FeatureSelector(LinearRegression(), cv=folds, max_features=2, budget=45, random_state=0)
    pipeline = make_pipeline(selector, LinearRegression()).set_output(transform="pandas").fit(table, table.c - table.h)
    assert list(pipeline[-1].feature_names_in_) == ["c", "h"]


@pytest.mark.parametrize("form", [np.array, pd.DataFrame])
def test_nan_reaches_a_pipeline_that_imputes(table, form):
    holed = form(table.mask(np.eye(80, 4, dtype=bool)))
    selector = best_one(make_pipeline(SimpleImputer(), LinearRegression())).fit(holed, table.b)
    assert np.array_equal(selector.transform(holed), np.array(holed)[:, [1]], equal_nan=True)


ENCODER = make_column_transformer(
    (OneHotEncoder(), make_column_selector(dtype_exclude="number")), remainder="passthrough"
)


@pytest.mark.parametrize(
    "model",
    [
        HistGradientBoostingRegressor(max_iter=9, learning_rate=0.5, min_samples_leaf=2),
        make_pipeline(ENCODER, LinearRegression()),
    ],
)
def test_category_columns_reach_the_estimator_and_the_next_step(table, model):
    table["kind"] = pd.Categorical(list("wxyz") * 20)
    y = table.kind.isin(["x", "z"]) * 1.0
    pipeline = make_pipeline(best_one(model), sklearn.clone(model)).fit(table, y)
    assert list(pipeline[0].get_feature_names_out()) == ["kind"]
    assert pipeline.score(table, y) > 0.99


def test_routed_weights_and_groups_arrive(table):
    trusted = np.arange(80) % 4 == 0
    y = np.where(trusted, table.a, 3 * table.d)
    metadata = {"sample_weight": trusted * 1.0, "groups": np.arange(80) // 8}
    with sklearn.config_context(enable_metadata_routing=True):
        model = LinearRegression().set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
        selector = make_pipeline(best_one(model, GroupKFold(2)), model).fit(table, y, **metadata)[0]
        assert list(selector.get_feature_names_out()) == ["a"]
        assert list(best_one(model).fit(table, y).get_feature_names_out()) == ["d"]
        unasked = best_one(LinearRegression())  # scikit-learn asks for the weights on its behalf
        assert list(unasked.fit(table, y, sample_weight=trusted * 1.0).get_feature_names_out()) == ["a"]
        no_help = sklearn.config_context(enable_metadata_auto_requests=False)
        with no_help, pytest.raises(ValueError, match="sample_weight"):
            unasked.fit(table, y, sample_weight=trusted)


def test_weights_and_groups_arrive_without_routing(table):
    y = table.a + table.b**3
    groups, weights = np.arange(80) // 8, np.arange(80.0)
    selector = best_one(LinearRegression(), GroupKFold(2)).fit(table, y, groups, sample_weight=weights)
    options = {"cv": GroupKFold(2), "groups": groups, "params": {"sample_weight": weights}}
    assert selector.best_score_ == cross_val_score(LinearRegression(), table[["b"]], y, **options).mean()


def test_scores_that_are_all_nan_are_an_error(table):
    with pytest.raises(ValueError, match="scored NaN"):
        FeatureSelector(LinearRegression(), cv=2, budget=4, scoring=lambda *_: np.nan).fit(table, table.a)
