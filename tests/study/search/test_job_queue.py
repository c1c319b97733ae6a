"""One queue for all of a command's studies, whose results don't depend on the workers."""

import logging
import math
import random

import pytest

import lode_tune
from lode_tune.results import progress
from lode_tune.study.preparation import prepare
from tests.studies import TROUBLED, level, outcome_of, write_study
from tests.study.search.simulation import simulate

SPACE = {"train.lr": {"low": 0.003, "high": 0.3, "log": True}, "lode.rho": [0.03, 0.1, 0.3, 1]}


def hill(job):
    distance = abs(math.log10(job.config.train.lr / 0.1)) + abs(math.log10(job.config.train.batch_size / 16))
    return level(90 - 10 * distance + random.Random(f"{job.config.train.lr} {job.seed}").random(), tasks=3)


def uneven(job):
    return random.Random(job.key).choice([1, 2, 9])


def study(place, **sections):
    search = {"trials": 18, "finalists": 2, "space": SPACE, **sections.pop("search", {})}
    data = {"tasks": 3, "classes": list(range(6))}
    return write_study(place, data=data, search=search, replay={"against": ["start", "coupled"]}, **sections)


def results(simulation):
    return {name: each.status() | {"search_steps": None} for name, each in simulation.snapshots.items()}


@pytest.mark.parametrize(
    "search",
    [
        {},
        {"prune": True, "lag": 3},
        pytest.param({"sampler": "gp", "lag": 3, "trials": 10}, marks=pytest.mark.slow),
    ],
    ids=str,
)
def test_one_worker_and_three_give_the_same_trials_and_winner(tmp_path, search):
    file = study(tmp_path, search=search)
    one, three = (simulate(file, tmp_path / str(count), count, hill, uneven) for count in (1, 3))
    assert results(one) == results(three) and three.now < 0.6 * one.now
    assert ("pruned" in {run.state for run in one.snapshots["small"].trials}) == ("prune" in search)


def test_without_waiting_for_the_lag_the_workers_would_decide_the_trials(tmp_path, monkeypatch):
    monkeypatch.setattr("lode_tune.study.search.sampling.Proposer.must_wait", lambda *_: False)
    file = study(tmp_path, search={"lag": 1})
    one, three = (simulate(file, tmp_path / str(count), count, hill, uneven) for count in (1, 3))
    assert results(one) != results(three)


def test_entries_overlap_and_the_starting_values_fill_idle_workers(tmp_path, caplog):
    file = study(
        tmp_path, search={"trials": 9, "repeats": 1}, compare={"a": {}, "b": {"search": {"seed": 1}}}
    )
    found = simulate(file, tmp_path, 6, hill, uneven)
    steps = [(update.study, update.run.stage) for _, update in found.updates]
    assert ("small-a", "replay") in steps[: len(steps) - steps[::-1].index(("small-b", "confirm"))]
    early = [update for _, update in found.updates if update.run.stage != update.progress.stage]
    assert early and {update.run.arm for update in early} == {"start"}
    with caplog.at_level(logging.INFO, "lode_tune"):
        ended = next(update for update in early if update.run.state == "complete")
        progress.log_update(ended, several_studies=True)
    assert "ahead of the replay" in caplog.text and f"{ended.run.score:.2f}" not in caplog.text


def test_a_failed_entry_stops_no_other(tmp_path):
    file = study(tmp_path, search={"trials": 3}, compare={"bad": {}, "good": {}})
    found = simulate(file, tmp_path, 2, lambda job: hill(job) if job.study == "small-good" else None)
    assert "none of the 6 trials finished" in str(found.errors["small-bad"])
    assert found.errors["small-good"] is None and found.snapshots["small-good"].arms()["tuned"].mean > 70


def test_a_shared_first_task_is_trained_once_and_the_time_left_falls_steadily(tmp_path):
    file = study(tmp_path, search={"trials": 6, "space": {"lode.rho": {"low": 0.2, "high": 2}}})
    found = simulate(
        file, tmp_path, 1, lambda job: level(40 + 10 * (job.config.value_at("lode.rho") or 0), 3)
    )
    assert len(found.first_tasks) == len(set(found.first_tasks)) == 5  # one for each seed
    forecasts = [now + update.progress.seconds_left for now, update in found.updates[1:]]
    assert forecasts == pytest.approx([found.now] * len(forecasts))


@pytest.mark.parametrize("best_updates", [1, 3])
def test_the_replays_time_left_follows_the_winners_own_pace(tmp_path, best_updates):
    def updates(job):
        return job.config.train.updates_per_batch

    file = study(
        tmp_path, search={"trials": 3, "finalists": 1, "space": {"train.updates_per_batch": [1, 2, 3]}}
    )
    found = simulate(
        file, tmp_path, 1, lambda job: level(60 + 20 * (updates(job) == best_updates), 3), updates
    )
    forecasts = [
        now + update.progress.seconds_left
        for now, update in found.updates
        if update.progress.stage == "replay"
    ]
    assert len(forecasts) > 10 and forecasts == pytest.approx([found.now] * len(forecasts))


@pytest.mark.parametrize(("workers", "lag"), [(1, 3), (3, 3), (4, 8), (16, 32)])
def test_the_lag_rises_with_the_workers(tmp_path, workers, lag):
    assert prepare(study(tmp_path), ())[None].new_manifest(workers=workers).config.search.lag == lag


@pytest.mark.slow
@pytest.mark.usefixtures("local_ray")
def test_real_workers_with_trials_of_unequal_length_change_nothing(tmp_path):
    space = {"train.lr": SPACE["train.lr"], "method.pause": [0, 0.02, 0.3]}
    file = study(tmp_path, method={"name": TROUBLED}, search={"space": space}, resources={"cpu": 0.25})
    one, three = (
        lode_tune.run_study(file, workspace=tmp_path / str(count), overrides={"resources.concurrent": count})
        for count in (1, 3)
    )
    assert outcome_of(one.folder) == outcome_of(three.folder)
    assert len(one.trials) == 18


def test_a_first_task_is_shared_where_it_overrides_the_searched_field(tmp_path):
    search = {"space": {"train.lr": {"low": 0.01, "high": 0.1}}}
    file = write_study(tmp_path, train={"first_task": {"lr": 0.05}}, search=search)
    assert len(simulate(file, tmp_path, 2, lambda job: level(50)).first_tasks) == 3  # one for each seed
