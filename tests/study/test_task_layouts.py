"""Studies with unequal tasks, an order for each seed, and domains."""

import numpy as np
import pytest
from PIL import Image

import lode_tune
from lode_tune.data.sources import load_dataset
from lode_tune.results.export.best_yaml import verify_export
from lode_tune.results.snapshot import StudySnapshot
from lode_tune.study.driver import run_studies
from lode_tune.study.preparation import prepare
from tests.studies import (
    TROUBLED,
    assert_tracked,
    mlflow_runs,
    outcome_of,
    write_study,
)
from tests.support import patterns

RATES = {"train.lr": [0.01, 0.03, 0.1]}
DOMAINS = ("clean", "inverted", "mirrored")


def prepared(place, overrides=(), **sections):
    return prepare(write_study(place, **sections), overrides)[None]


@pytest.mark.parametrize(
    ("tasks", "sizes"),
    [
        ([4, 2, 2, 2], [4, 2, 2, 2]),
        ({"first": 4, "then": 3}, [4, 3, 3]),
        ({"First": "10", "then": 1}, [10]),
        (3, [4, 3, 3]),
    ],
)
def test_tasks_may_be_unequal(tmp_path, tasks, sizes):
    assert list(map(len, prepared(tmp_path, data={"tasks": tasks}).stream(True).tasks)) == sizes


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"data.tasks": [4, 4]}, "lists 8 classes in all, but there are 10"),
        ({"data.tasks": {"first": 5, "then": 2}}, "can't be divided into a task of 5 and then tasks of 2"),
        ({"data.tasks": {"first": 5}}, "data.tasks.then: this field is required"),
        ({"data.tasks": [10, 0]}, "data.tasks: it should be greater than or equal to 1"),
        ({"data.tasks": "auto"}, "for the domain scenario"),
        ({"data.scenario": "domain"}, "in the domain scenario no class is new"),
        ({"data.scenario": "domain", "lode": None, "search.space": {}}, "digits has no domains"),
        ({"train.first_task": {"epoch": 3}}, "Did you mean 'epochs'"),
        ({"train.first_task": {"lr": -1}}, "train.first_task: lr: .*greater than 0"),
        (
            {"train.first_task": {"optimizer": "adam"}, "train.momentum": 0.9},
            "in train.first_task, train.momentum",
        ),
        ({"search.space": {"train.first_task.lr": [0.1, 0.2]}}, "so that the trials can share"),
        ({"train.evaluate_every": 1000}, "a run has only 6. batches"),
        ({"search.objective": "anytime_accuracy"}, "needs train.evaluate_every"),
        ({"search.protocol": {"first_tasks": 1}}, "lode.rho is searched, but it acts only from task 2"),
        ({"method.memory_per_class": 5}, "memory_size or memory_per_class"),
        ({"method.memory_policy": "balanced", "method.memory_size": 9}, "each of the 10 classes"),
        ({"search.when": {"train.momentum": {"train.optimizer": "sgd"}}}, "not in search.space"),
        (
            {"search.when": {"lode.rho": {"train.optimizer": "sgd"}}},
            "train.optimizer must be a list in search.space",
        ),
    ],
    ids=lambda value: str(value)[:40],
)
def test_what_cannot_work_is_refused_with_the_reason(tmp_path, overrides, message):
    with pytest.raises(lode_tune.InputError, match=message):
        prepared(tmp_path, overrides)


def test_a_seeds_order_is_that_of_class_order_with_that_seed(tmp_path):
    study = prepared(tmp_path, data={"class_order": "per_seed"})
    for final, seed in [(True, 1), (True, 2), (False, 101)]:
        ours, fixed = study.stream(final, seed), prepared(tmp_path, data={"class_order": seed}).stream(final)
        assert ours.classes == fixed.classes and np.array_equal(ours.train.labels, fixed.train.labels)
        assert np.array_equal(ours.scored.images, study.stream(final, 7).scored.images)
    assert study.stream(True, 1).classes != study.stream(True, 2).classes


def domain_arrays(seed):
    images, labels = patterns(3, 12, noise=60, seed=seed)
    return (
        np.concatenate([images, 255 - images, images[:, :, ::-1]]),
        np.tile(labels, 3),
        np.repeat(DOMAINS, len(labels)),
    )


def write_domains(place, layout):
    splits = {"train": domain_arrays(0), "test": domain_arrays(1)}
    if layout == "npz":
        roles = ("x", "y", "domain")
        np.savez(
            place / "data.npz",
            **{
                f"{role}_{name}": array
                for name, arrays in splits.items()
                for role, array in zip(roles, arrays, strict=True)
            },
        )
        return place / "data.npz"
    for name in splits if layout == "split folders" else ["train"]:
        for number, (image, label, domain) in enumerate(zip(*splits[name], strict=True)):
            folder = place / "data" / domain / (name if layout == "split folders" else "") / str(label)
            folder.mkdir(parents=True, exist_ok=True)
            Image.fromarray(image[..., 0]).save(folder / f"{number}.png")
    return place / "data"


def domain_sections(source, **data):
    return {
        "data": {"source": str(source), "scenario": "domain", **data},
        "lode": None,
        "search": {"space": RATES},
    }


@pytest.mark.parametrize("layout", ["npz", "split folders", "folders"])
def test_each_domain_is_a_task_with_all_the_classes(tmp_path, layout):
    order = ["mirrored", "clean", "inverted"]
    study = prepared(tmp_path, **domain_sections(write_domains(tmp_path, layout), class_order=order))
    truth = {
        image.tobytes(): (label, domain)
        for seed in (0, 1)
        for image, label, domain in zip(*domain_arrays(seed), strict=True)
    }
    for stream in (study.stream(True), study.stream(False)):
        assert stream.tasks == (range(3),) * 3
        for rows in (stream.train, stream.scored):
            found = [
                (label, order[task]) for label, task in zip(rows.labels, stream.owners(rows), strict=True)
            ]
            assert found == [truth[image.tobytes()] for image in rows.images]
            assert len(set(np.unique(found, axis=0, return_counts=True)[1])) == 1 and len(set(found)) == 9


def test_a_faulty_domain_layout_is_refused(tmp_path):
    source = write_domains(tmp_path, "split folders")
    with pytest.raises(lode_tune.InputError, match="each of the 3 domains is one task"):
        prepared(tmp_path, **domain_sections(source, tasks=2))
    with pytest.raises(lode_tune.InputError, match="its folders are splits"):
        prepared(tmp_path, **domain_sections(source / "clean"))
    np.savez(tmp_path / "plain.npz", **dict(zip(["x_train", "y_train"], patterns(), strict=True)))
    with pytest.raises(lode_tune.InputError, match="it has no domain_train"):
        prepared(tmp_path, **domain_sections(tmp_path / "plain.npz"))


@pytest.mark.usefixtures("local_ray")
@pytest.mark.parametrize("scenario", ["class", "domain"])
def test_a_comparison_survives_a_stop_and_its_exports_rerun(tmp_path, cli, scenario):
    sections = {"data": {"tasks": [4, 2, 2, 2]}, "lode": None, "search": {"space": RATES}}
    if scenario == "domain":
        sections = domain_sections(write_domains(tmp_path, "npz"))
    objective = "average_incremental_accuracy" if scenario == "class" else "anytime_accuracy"
    sections["data"]["class_order"], sections["search"]["objective"] = "per_seed", objective
    sections["search"]["trials"] = 2
    train = {"evaluate_every": 2, "first_task": {"epochs": 2}}
    compare = {
        "own": {"method": {"name": TROUBLED}},
        "balanced": {"method": {"memory_policy": "balanced"}},
    }
    file, folder = (
        write_study(tmp_path, **sections, train=train, compare=compare),
        tmp_path / "studies" / "small-own",
    )

    def stop_within_a_replay(update):
        if (update.study, update.run.stage, len(update.run.history)) == (folder.name, "replay", 2):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_studies(file, folder.parent, listener=stop_within_a_replay)
    assert any((folder / "checkpoints").glob("replay-*"))
    code, printed, message = cli("run", file, "--workspace", folder.parent)
    assert code == 0 and f"test {objective.replace('_', ' ')}" in printed, message
    for each in (folder, folder.with_name("small-balanced")):
        assert_tracked(each)
        code, printed, _ = cli("verify", each / "best.yaml", "--rerun")
        assert code == 0 and printed.count("exactly") == 3 and "In the table, seed 2" in printed
    export, study = verify_export(folder / "best.yaml"), lode_tune.load_study(folder)
    tuned, test = export.evidence.replay["tuned"], load_dataset(export.data).test
    assert list(study.replay[objective]) == [*export.evidence.table.scores, *tuned.scores]
    assert outcome_of(folder)["state"] == "finished"
    assert objective in (tmp_path / "studies" / "small-seeds.csv").read_text().splitlines()[0]
    assert all(objective in run.data.metrics for run in mlflow_runs(folder)[2])
    assert "Accuracy during training" in StudySnapshot.read(folder).folder.report_file.read_text()
    # The model's outputs are in the order of the first seed, and it still gives the right names.
    assert 100 * (study.model.predict(test.images) == test.labels.astype(str)).mean() == pytest.approx(
        tuned.pooled_accuracy[0]
    )
    first, second = export.evidence.orders
    assert first != second and (
        first == study.model.classes if scenario == "class" else sorted(first) == list(DOMAINS)
    )


def test_every_seeds_first_tasks_must_be_long_enough_to_be_scored(tmp_path):
    search = {"protocol": {"first_tasks": 1}, "space": {"train.lr": [0.03, 0.1]}, "repeats": "per_seed"}
    file = write_study(tmp_path, data={"scenario": "blurry"}, lode=None, search=search | {"finalists": 2})
    prepared = prepare(file, {"train.evaluate_every": 1})[None]
    fewest = min(sum(setup.batches_by_task()) for setup in prepared.shortened_setups())
    assert fewest < sum(prepared.setup.on(prepared.stream(False)).batches_by_task())
    with pytest.raises(lode_tune.InputError, match=f"a run has only {fewest} batches"):
        prepare(file, {"train.evaluate_every": fewest + 1})
