import numpy as np
import pytest

from allelo.trials import archive, compiled


@pytest.mark.parametrize("add_rows", [archive.add_rows, compiled.add_rows])
def test_batches_of_any_size_leave_the_newest_in_the_ring_and_the_best_among_the_leaders(add_rows, monkeypatch):
    monkeypatch.setattr(archive, "MOST_POINTS", 16)
    rng = np.random.default_rng(0)
    ring = archive.new_archive(5, np.uint8, cache=False)
    points, values = rng.integers(256, size=(300, 5), dtype=np.uint8), rng.random(300)
    stop = 0
    for size in [3, 13, 0, 16, 5, 20, 1, 50, 192]:
        start, stop = stop, stop + size
        assert add_rows(ring, points[start:stop], values[start:stop], True) == (stop, values[:stop].max())
        assert (ring.points[ring.rows()] == points[:stop][-16:]).all()
        assert (ring.values[ring.rows()] == values[:stop][-16:]).all()
        assert ring.numbers[ring.rows()].tolist() == list(range(1, stop + 1))[-16:]
    best = np.argsort(values)[-archive.LEADERS :]
    assert (ring.leaders[np.argsort(ring.leader_values)] == points[best]).all()


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float64])
def test_compiled_and_plain_code_find_the_same_points(dtype):
    ring = archive.new_archive(3, dtype, cache=True)
    points = np.random.default_rng(0).permutation(240).reshape(-1, 3).astype(dtype)
    compiled.add_rows(ring, points[:60], np.zeros(60), True)
    expected = [*range(60), *[-1] * 20]
    assert compiled.find_rows(ring, points).tolist() == expected
    assert [archive.find(ring, point) for point in points] == expected
