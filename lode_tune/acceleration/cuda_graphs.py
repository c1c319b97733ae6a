"""Captures a step as a CUDA graph, in such a way that a failure leaves the eager step usable."""

import warnings
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import torch
from torch import Tensor

Step = Callable[[Tensor], Tensor]  # from the positions of a batch's examples to its loss

# Torch keeps a cuBLAS workspace for each stream. Two live graphs must not share one, and a new stream for
# every task would leave many behind, so a stream is used again once its graph is gone.
_idle_streams: list[torch.cuda.Stream] = []
# Torch's allocators may still point at a graph whose capture was cut short, so it is never freed.
_broken_graphs: list[torch.cuda.CUDAGraph] = []


def generators_of(generator: torch.Generator) -> list[torch.Generator]:
    """The method's generator and, on a GPU, the default one, which dropout draws from."""
    on_gpu = generator.device.type == "cuda"
    return [generator, torch.cuda.default_generators[torch.cuda.current_device()]] if on_gpu else [generator]


def capture_cuda(step: Step, rows: Tensor, generator: torch.Generator) -> Step:
    """A step that replays the graph. This also runs `step` once, and raises RuntimeError on failure."""
    if _broken_graphs:
        raise RuntimeError("CUDA broke off an earlier capture in this process")
    static_rows, graph = rows.clone(), torch.cuda.CUDAGraph()
    stream = _idle_streams.pop() if _idle_streams else torch.cuda.Stream()
    weakref.finalize(graph, _idle_streams.append, stream)
    torch.cuda.synchronize()
    try:
        with torch.cuda.stream(stream):
            # cuBLAS and cuDNN allocate on a stream's first use, which a capture forbids. This rehearsal also
            # finds a step that waits for the GPU, before that can break a capture.
            with _waiting_forbidden():
                step(static_rows)
            with _capturing(graph, generator):
                static_loss = step(static_rows)
    finally:
        torch.cuda.synchronize()

    def replay(next_rows: Tensor) -> Tensor:
        static_rows.copy_(next_rows)
        graph.replay()
        return static_loss

    return replay


@contextmanager
def _waiting_forbidden() -> Iterator[None]:
    before = torch.cuda.get_sync_debug_mode()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Synchronization debug mode is a prototype")
        torch.cuda.set_sync_debug_mode("error")
    try:
        yield
    finally:
        torch.cuda.set_sync_debug_mode(before)


@contextmanager
def _capturing(graph: torch.cuda.CUDAGraph, generator: torch.Generator) -> Iterator[None]:
    """Like `torch.cuda.graph`, but this cleans up when CUDA rejects the capture."""
    if torch.__version__ < "2.14":  # later versions register a generator when it is first used
        graph.register_generator_state(generator)
    torch.cuda.synchronize()
    torch.cuda.empty_cache()  # the graph has a memory pool of its own, and can't use cached blocks
    pool = torch.cuda.graph_pool_handle()
    graph.capture_begin(pool, capture_error_mode="thread_local")
    try:
        yield
    finally:
        try:
            graph.capture_end()
        except RuntimeError:
            _broken_graphs.append(graph)
            # Torch 2.9 leaves the generators marked as capturing, so that every later draw would raise.
            for each in generators_of(generator):
                each.graphsafe_set_state(each.clone_state())
            # It also goes on allocating for the graph. A version that has stopped by itself raises here.
            with suppress(RuntimeError):
                torch._C._cuda_endAllocateToPool(torch.cuda.current_device(), pool)
            raise
