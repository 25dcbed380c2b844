"""How tasks that share a dataset are dealt to processes."""

import pytest

from alworkbench import parallel


@pytest.mark.parametrize(("ideal_seconds", "together"), [(0, False), (1e6, True)])
def test_long_tasks_go_alone_and_short_ones_together(monkeypatch, ideal_seconds, together):
    def place_in_batch(seen, task):
        seen.append(task)  # a batch gets one copy of what is shared
        return task, len(seen)

    for bound in "MIN_IDEAL_BATCH_DURATION", "MAX_IDEAL_BATCH_DURATION":
        monkeypatch.setattr(parallel._Processes, bound, ideal_seconds)
    done = parallel.parallel_map(place_in_batch, zip(range(40)), jobs=2, shared=([],))
    tasks, places = zip(*done, strict=True)
    assert tasks == tuple(range(40))
    assert (max(places) > 1) == together
