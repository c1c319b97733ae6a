"""The checks of `benchmarks.gpu_step`: what must hold on a GPU before its speed matters."""

import argparse
import hashlib
import multiprocessing
import traceback
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from unittest import mock

import torch

from benchmarks.ours import VIT, benchmark_config, cifar_like, with_random_vit
from lode_tune.acceleration import cuda_graphs, fused_norm
from lode_tune.cores import usable_cores
from lode_tune.methods import find_method
from lode_tune.methods.common.closed_form import ClosedFormMethod
from lode_tune.training.loop.learner import Learner
from lode_tune.training.loop.stepping import Stepper
from lode_tune.training.setup import Setup
from lode_tune.training.step_options import settle_step_options
from lode_tune.training.timing.steady_steps import sample_of


def short_run(
    method: str, options: argparse.Namespace, graph: bool = True, resume: bool = False
) -> tuple[str, bool]:
    """A digest of the state after two short tasks, and whether its steps ran as graphs."""
    stream = sample_of(cifar_like(), 5 * options.batch)
    stream, network = replace(stream, tasks=(range(5), range(5, 10))), options.network
    method_class = find_method(method)[1]
    if method_class.vit_blocks or issubclass(method_class, ClosedFormMethod):
        stream, network = with_random_vit(stream), f"timm:{VIT}"
    on_gpu = options.device.type == "cuda"
    train = {"epochs": 2, "lr": 0.001, "compile": "auto" if graph and on_gpu else False}
    config = benchmark_config(method, network, options.batch, stream, **train)
    config = config.with_values(settle_step_options(Setup.of(config, stream), options.device))
    learner, steppers = Learner(Setup.of(config, stream), 1, options.device), []

    def watched(*arguments: object) -> Stepper:
        steppers.append(stepper := Stepper(*arguments))
        stepper.wants_graph |= not on_gpu and graph and stepper.method.static_step
        return stepper

    # On the CPU the eager step stands in for its graph, which still shows that the run reaches a capture.
    capture = cuda_graphs.capture_cuda if on_gpu else lambda step, *_: step
    with (
        mock.patch("lode_tune.training.loop.learner.Stepper", watched),
        mock.patch("lode_tune.training.loop.stepping.capture_cuda", capture),
    ):
        while not learner.finished:
            learner.learn_task()
            if resume:
                checkpoint, learner = (
                    learner.checkpoint(),
                    Learner(Setup.of(config, stream), 1, options.device),
                )
                learner.restore(checkpoint)
    state = b"".join(tensor.cpu().numpy().tobytes() for tensor in learner.method.state_dict().values())
    own_steps = [each for each in steppers if each.phase.loss is None]
    graphed = all(each.replay for each in own_steps) and not any(each.graph_failure for each in steppers)
    return hashlib.sha256(state).hexdigest(), graphed


def check_fused_norm(options: argparse.Namespace) -> bool:
    obstacles = {name: fused_norm.obstacle(options.device, name == "bf16") for name in ("fp32", "bf16")}
    for name, obstacle in obstacles.items():
        print(f"{name}: {obstacle or 'it matches torch'}")
    return not any(obstacles.values())


def check_methods(options: argparse.Namespace) -> bool:
    """Each method runs three times in a pool of processes: whole, from checkpoints, and without a graph."""
    passed, variants = True, ({}, {"resume": True}, {"graph": False})
    processes = min(usable_cores(), max(options.trials))
    with ProcessPoolExecutor(processes, multiprocessing.get_context("spawn")) as pool:
        runs = {
            method: [pool.submit(short_run, method, options, **variant) for variant in variants]
            for method in options.checked
        }
        for method, futures in runs.items():
            try:
                (digest, graphed), (resumed, _), (eager, _) = (future.result() for future in futures)
            except Exception:
                passed = False
                print(f"{method:11} failed\n{traceback.format_exc()}")
                continue
            repeats, equals_eager = resumed == digest, eager == digest
            passed &= repeats and equals_eager and graphed == find_method(method)[1].static_step
            print(f"{method:11} graph: {graphed}  repeats exactly: {repeats}  equals eager: {equals_eager}")
    return passed


def check_failed_captures(options: argparse.Namespace) -> bool:
    """Random draws must go on working after a step that waits for the GPU, and after a broken capture."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_survives_failed_captures, options.device).result()


def _survives_failed_captures(device: torch.device) -> bool:
    generator, passed = torch.Generator(device), True
    for waits_in_rehearsal in (True, False):

        def step(rows: torch.Tensor, always: bool = waits_in_rehearsal) -> torch.Tensor:
            loss = torch.rand((), generator=generator, device=device) + torch.rand((), device=device)
            if always or torch.cuda.is_current_stream_capturing():
                loss.item()
            return loss

        try:
            cuda_graphs.capture_cuda(step, torch.arange(2, device=device), generator)
            passed = False
        except RuntimeError as error:
            print(f"refused: {str(error).splitlines()[0]}")
        print(f"the eager step then gives {step(torch.arange(2, device=device)).item():.3f}", flush=True)
        torch.cuda.empty_cache()
        passed &= not (waits_in_rehearsal and cuda_graphs._broken_graphs)
    return passed
