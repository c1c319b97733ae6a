import pytest
import torch
from scipy import stats
from torch.utils._python_dispatch import TorchDispatchMode

from lode_tune.methods.common.buffers import Exemplars, Reservoir, distinct_below, herd
from tests.support import small_stream, training_rows


@pytest.fixture
def data():
    return training_rows(small_stream())


@pytest.mark.parametrize("batch_size", [3, 30])
def test_the_reservoir_is_uniform(data, batch_size):
    """A batch far larger than the memory makes rows collide on a slot."""
    counts, batches = torch.zeros(30), [data.batch(rows) for rows in torch.arange(30).split(batch_size)]
    for _ in range(800):
        memory = Reservoir(4, data)
        for batch in batches:
            memory.offer(batch)
        assert len(memory.rows.unique()) == 4
        counts[memory.rows] += 1
    assert stats.chisquare(counts.double()).pvalue > 1e-3


@pytest.mark.parametrize("capacity", [50, 1_000_000])
def test_draws_are_uniform_and_without_replacement(data, capacity):
    memory, counts = Reservoir(capacity, data), torch.zeros(10)
    assert memory.draw(4) is None
    memory.offer(data.batch(torch.arange(10, 20)))
    assert sorted(memory.draw(32).rows.tolist()) == list(range(10, 20))
    for _ in range(1000):
        counts[memory.draw(4).rows - 10] += 1
    assert counts.sum() == 4000 and stats.chisquare(counts.double()).pvalue > 1e-3


def test_a_row_keeps_its_own_notes_and_refused_rows_stay_out(data):
    memory = Reservoir(5, data, {"logits": 1})
    for rows in torch.arange(140).split(35):
        batch = data.batch(rows)
        batch.notes["logits"] = rows[:, None].float()
        memory.offer(batch, rows % 2 == 1)
        drawn = memory.draw(5)
        assert drawn.notes["logits"].flatten().tolist() == drawn.rows.tolist() and (drawn.rows % 2).all()
    assert memory.offered == 70


def test_old_exemplars_shrink_to_a_prefix(data):
    memory = Exemplars(9, data)
    memory.rebalance(range(2), lambda rows, count: rows.flip(0)[:count])
    assert memory.rows.tolist() == [23, 22, 21, 20, 47, 46, 45, 44]
    memory.rebalance(range(2, 4), lambda rows, count: rows[:count])
    assert memory.rows.tolist() == [23, 22, 47, 46, 48, 49, 72, 73]


def test_herding_is_the_greedy_search_and_not_the_nearest_to_the_mean():
    features = torch.randn(30, 4, generator=torch.Generator().manual_seed(0))
    target, chosen = features.mean(dim=0), []
    for _ in range(8):
        unused = set(range(30)) - set(chosen)
        chosen.append(min(unused, key=lambda row: (features[[*chosen, row]].mean(dim=0) - target).norm()))
    assert herd(features, 8).tolist() == chosen
    assert set(chosen) != set((features - target).norm(dim=1).argsort()[:8].tolist())


@pytest.mark.parametrize(("limit", "count"), [(1, 1), (7, 7), (40, 33), (1000, 64)])
def test_a_fast_draw_is_the_start_of_a_fisher_yates_shuffle(limit, count):
    for seed in range(20):
        chances = torch.rand(count, generator=torch.Generator().manual_seed(seed), dtype=torch.float64)
        array = list(range(limit))
        for place, chance in enumerate(chances.tolist()):
            other = place + int(chance * (limit - place))
            array[place], array[other] = array[other], array[place]
        drawn = distinct_below(torch.tensor(limit), count, torch.Generator().manual_seed(seed))
        assert drawn.tolist() == array[:count]


class LargestResult(TorchDispatchMode):
    size = 0

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        result = operation(*args, **kwargs or {})
        if isinstance(result, torch.Tensor) and not operation._schema.is_mutable and not operation.is_view:
            self.size = max(self.size, result.numel())
        return result


def test_offers_and_draws_make_nothing_larger_than_their_batch(data):
    memory, batch = Reservoir(1_000_000, data), data.batch(torch.arange(3000) % 144)
    with LargestResult() as largest:
        memory.offer(batch)
        memory.draw(8)
    assert largest.size == 3000


def test_knowing_that_the_buffer_is_full_changes_nothing(data):
    def drawn_rows(is_told):
        data.generator.manual_seed(0)
        memory, drawn = Reservoir(12, data), []
        for rows in torch.arange(140).split(7):
            memory.offer(data.batch(rows))
            if is_told:
                memory.start_task()  # the next draw counts the examples
            drawn.append(memory.draw(3).rows.tolist())
        assert memory._known_full == is_told
        return drawn

    assert drawn_rows(True) == drawn_rows(False)


def test_a_full_buffer_that_shrinks_draws_no_empty_slot(data):
    memory = Exemplars(10, data)
    for classes, held in ((range(2), 10), (range(2, 4), 8)):
        memory.rebalance(classes, lambda rows, count: rows[-count:])
        drawn = {row for _ in range(50) for row in memory.draw(4).rows.tolist()}
        assert drawn == set(memory.rows.tolist()) and len(drawn) == held
