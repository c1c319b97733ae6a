import pytest
import torch
import torch.nn.functional as F

from lode_tune import decoupled_loss, metrics
from lode_tune.config.run import LodeConfig
from lode_tune.methods.common.lode_loss import NewTaskLoss, term_weights


def random_case(seed):
    generator = torch.Generator().manual_seed(seed)
    outputs = int(torch.randint(2, 30, (), generator=generator))
    old = int(torch.randint(outputs, (), generator=generator))
    logits = 5 * torch.randn(16, outputs, generator=generator)
    return logits.requires_grad_(), torch.randint(old, outputs, (16,), generator=generator), old


@pytest.mark.parametrize("seed", range(25))
def test_unit_weights_give_cross_entropy_and_its_gradient(seed):
    logits, labels, old = random_case(seed)
    ours = decoupled_loss(logits, labels, torch.arange(logits.shape[1]) >= old)
    plain = F.cross_entropy(logits, labels, reduction="none")
    torch.testing.assert_close(ours, plain)
    torch.testing.assert_close(*(torch.autograd.grad(loss.sum(), logits) for loss in (ours, plain)))


@pytest.mark.parametrize("seed", range(25))
def test_huge_logits_stay_finite(seed):
    logits, labels, old = random_case(seed)
    loss = decoupled_loss(1e4 * logits.sign() + logits, labels, torch.arange(logits.shape[1]) >= old, 2, 0.1)
    assert loss.isfinite().all() and torch.autograd.grad(loss.sum(), logits)[0].isfinite().all()


def test_the_mask_must_be_boolean():
    with pytest.raises(ValueError, match="boolean mask"):
        decoupled_loss(torch.zeros(1, 4), torch.tensor([2]), torch.tensor([2, 3]))


@pytest.mark.parametrize(
    ("weights", "expected"),
    [
        ("lode", (3, 0.25)),
        ("both_rho", (0.25, 0.25)),
        ("both_c", (3, 3)),
        ("swapped", (0.25, 3)),
        ("no_within", (0, 1)),
        ("no_new_old", (1, 0)),
    ],
)
def test_ablations_act_from_the_second_task(weights, expected):
    lode = LodeConfig(rho=0.5, C=3, weights=weights)
    assert term_weights(lode, range(4, 6)) == expected
    assert term_weights(lode, range(2)) == (1, 1)


@pytest.mark.parametrize("ignore", [False, True])
def test_future_outputs_count_unless_ignored(ignore):
    loss, logits = NewTaskLoss(None, ignore), torch.zeros(1, 6, requires_grad=True)
    loss.start_task(range(2, 4))
    loss(logits, torch.tensor([2])).backward()
    assert logits.grad[0, :4].all() and logits.grad[0, 4:].any() != ignore


def test_metrics_follow_their_definitions():
    rest = {name: 0 for name, field in metrics.TaskResult.model_fields.items() if field.is_required()}
    rows = [[80], [90, 70], [60, 50, 100]]
    summary = metrics.summarise(
        [metrics.TaskResult(**rest | {"accuracies": row, "task_aware": row}) for row in rows]
    )
    assert (summary["accuracy"], summary["forgetting"], summary["backward_transfer"]) == (70, 25, -20)


@pytest.mark.parametrize("seed", range(10))
def test_an_old_label_gets_plain_cross_entropy(seed):
    logits = 20 * torch.randn(32, 6, generator=torch.Generator().manual_seed(seed))
    labels, new = torch.arange(32) % 6, torch.arange(6) >= 4
    handed = NewTaskLoss(LodeConfig(rho=0.2, C=3), ignore_future=False)
    handed.start_task(range(4, 6))
    plain = F.cross_entropy(logits, labels, reduction="none")
    for loss in (decoupled_loss(logits, labels, new, 3, 0.1), handed(logits, labels)):
        torch.testing.assert_close(loss[labels < 4], plain[labels < 4])
        assert loss.min() >= 0 and not torch.allclose(loss[labels >= 4], plain[labels >= 4])
    assert sum(handed.mean_terms()) == pytest.approx(float(plain[labels >= 4].mean()))
