"""The results that the engine holds, and a model for each objective, for each limit and for success."""

import numpy as np

from allelo.arrays import Codes, Floats, Ints, distinct_rows
from allelo.methods.method import Context
from allelo.methods.screening.classifier import Classifier
from allelo.methods.screening.embedding import Embedding
from allelo.methods.screening.surrogate import Surrogate
from allelo.ranking.front import feasible_front


class Models:
    """
    Attributes:
        points, rows, scores: For each result, the point, its embedding, and its gains and then its slacks.
        succeeded: Which results have scores. The surrogates see only those.
        success: The model of which points succeed, or None while nothing has failed.
    """

    def __init__(self, context: Context, embedding: Embedding) -> None:
        self.context = context
        self.embedding = embedding
        self.settings = embedding.settings
        self.points: Codes = np.empty((0, len(context.space)), context.space.dtype)
        self.rows: Floats = np.empty((0, len(embedding.weights)))
        self.scores: Floats = np.empty((0, context.objectives + context.limits))
        self.surrogates = [Surrogate(embedding, is_limit=k >= context.objectives) for k in range(self.scores.shape[1])]
        self.success: Classifier | None = None
        self._read = 0  # results of the run
        self._unfitted = 0  # results since the last fit

    def read(self) -> None:
        """Take in the run's new results, whoever asked for them."""
        count = self.context.stored - self._read
        if not count:
            return
        points, gains, slacks = self.context.outcomes(count)
        self._read += count
        self._unfitted += count
        self.points = np.concatenate([self.points, points])
        self.scores = np.concatenate([self.scores, np.hstack([gains, slacks])])
        if len(self.points) > (1 + self.settings.growth) * self.settings.most:
            self._forget()
        if not self.context.noisy:
            self._drop_repeats()
        self.rows = np.concatenate([self.rows, self.embedding(self.points[len(self.rows) :])])

    @property
    def succeeded(self) -> Ints:
        return np.flatnonzero(~np.isnan(self.scores[:, 0]))

    @property
    def informative(self) -> bool:
        """Whether there are enough results to model, and they differ."""
        if len(self.scores) < self.settings.first or not len(self.succeeded):
            return False
        return bool((self.scores != self.scores[0]).any())

    def update(self) -> None:
        """Condition each model on the results, after a new fit if they have grown enough."""
        settings = self.settings
        succeeded = self.succeeded
        rows = self.rows[succeeded]
        is_due = self._unfitted >= settings.growth * (len(self.rows) - self._unfitted)
        for surrogate, values in zip(self.surrogates, self.scores[succeeded].T, strict=True):
            if is_due:
                surrogate.fit(rows, values, self.context.noisy)
            surrogate.condition(rows, values)

        if len(succeeded) == len(self.rows):
            self.success = None
        else:
            worked = ~np.isnan(self.scores[:, 0])
            if is_due or self.success is None:
                self.success = self.success or Classifier(self.embedding)
                self.success.fit(self.rows, worked)
            self.success.condition(self.rows, worked)
        if is_due:
            self._unfitted = 0

    def _drop_repeats(self) -> None:
        """A run repeats points to look for noise. A model would take equal results as proof that it has no nugget."""
        kept, _ = distinct_rows(np.hstack([self.points, self.scores]))
        self.points = self.points[kept]
        self.scores = self.scores[kept]

    def _forget(self) -> None:
        """Keep the best results and the newest, so that a point's cost stays bounded."""
        settings = self.settings
        succeeded = self.succeeded
        order, _ = ranking(self.scores[succeeded], self.context.objectives, self.context.rng)
        recency = np.arange(len(self.points))
        recency[succeeded[order[: int(settings.best_share * settings.most)]]] = len(self.points)
        kept = np.sort(np.argsort(-recency, kind="stable")[: settings.most])
        self.points = self.points[kept]
        self.scores = self.scores[kept]
        self.rows = self.rows[:0]
        if self.success:
            self.success.keep(kept)
        self._unfitted = settings.most


def ranking(scores: Floats, objectives: int, rng: np.random.Generator) -> tuple[Ints, int]:
    """The rows from best to worst, and how many lead: those on the front, or else the one that misses the limits least.

    Args:
        scores: Gains and then slacks, a row a result.
        objectives: The number of gains.
        rng: Breaks ties.
    """
    misses = _ranks(np.maximum(-scores[:, objectives:], 0)).sum(axis=1)
    leads = np.zeros(len(scores), bool)
    leads[feasible_front(scores, objectives)] = True
    merits = np.where(leads, np.inf, _ranks(scores[:, :objectives]).sum(axis=1))
    return np.lexsort([rng.random(len(scores)), -merits, misses]), max(int(leads.sum()), 1)


def _ranks(table: Floats) -> Ints:
    """For each entry, how many in its column are lower."""
    columns = [np.searchsorted(np.sort(column), column) for column in table.T]
    return np.array(columns, np.int64).reshape(table.T.shape).T
