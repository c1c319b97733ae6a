import pytest
import torch

from lode_tune.models.backbones import ConvNorm
from lode_tune.models.network import Network, lerp_in_few_launches


@pytest.mark.parametrize("weight", [0.0, 0.001, 0.5])
def test_a_gpus_way_to_move_an_average_equals_lerp(weight):
    torch.manual_seed(0)
    averages, targets = ([torch.randn(3, 2), torch.randn(())] for _ in range(2))
    expected = [average.lerp(target, weight) for average, target in zip(averages, targets, strict=True)]
    lerp_in_few_launches(averages, targets, torch.tensor(weight))
    torch.testing.assert_close(averages, expected)


@pytest.mark.parametrize("kernels", [None, "compiled", "fused"])
def test_a_batch_norm_in_evaluation_mode_stays_so_inside_a_training_layer(kernels):
    layer, images = ConvNorm(3, 16, 3, 1, compiled=kernels == "compiled").train(), torch.randn(4, 3, 5, 5)
    layer.fused = kernels == "fused"
    layer.norm.eval()
    torch.testing.assert_close(layer(images, (2, 2)), layer.norm(layer.conv(images)).relu())
    assert not layer.norm.running_mean.any()


class Counting(torch.nn.Linear):
    count = 0

    def get_extra_state(self):
        return self.count

    def set_extra_state(self, count):
        self.count = count


@pytest.mark.parametrize("head", [torch.nn.Linear, Counting])
def test_a_copy_takes_the_whole_state(head):
    copied, original = (Network(ConvNorm(3, 4, 3, 1, False), head(4, 2), bf16=False) for _ in range(2))
    original.head.count = 7
    for buffer in original.buffers():
        buffer += 3
    copied.copy_from(original)
    torch.testing.assert_close(copied.state_dict(), original.state_dict(), rtol=0, atol=0)
