import numpy as np

from allelo.trials import archive, compiled
from allelo.trials.plain_index import PlainIndex


def test_finds_what_the_compiled_index_finds_while_the_ring_moves_on(monkeypatch):
    monkeypatch.setattr(archive, "MOST_POINTS", 16)
    rng = np.random.default_rng(0)
    ring = archive.new_archive(2, np.uint8, cache=True)
    index = PlainIndex()
    every = np.array(list(np.ndindex(8, 8)), np.uint8)
    for _ in range(200):
        points = every[rng.integers(len(every), size=rng.integers(5))]
        values = np.where(points[:, 0] == 0, rng.choice([np.nan, -np.inf]), rng.random(len(points)))
        compiled.add_rows(ring, points, values, True)
        found, expected = index.find(ring, every), compiled.find_rows(ring, every)
        succeeded = every[:, 0] > 0
        assert (found[succeeded] == expected[succeeded]).all()
        assert ((found >= 0) == (expected >= 0)).all()
        assert (ring.points[found[found >= 0]] == every[found >= 0]).all()


def test_a_later_failure_does_not_hide_a_success():
    ring = archive.new_archive(1, np.uint8, cache=False)
    point = np.zeros((1, 1), np.uint8)
    archive.add_rows(ring, point.repeat(3, axis=0), np.array([np.nan, 1, -np.inf]), True)
    assert PlainIndex().find(ring, point).tolist() == [1]
