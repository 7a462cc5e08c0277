"""One training step, in mixed precision; on a single GPU it is recorded once and replayed as a graph."""

import torch
from torch import Tensor, nn

from cpadnet.nn import Network
from cpadnet.nn.network import Block
from cpadnet.nn.precision import cpu_has_bf16
from cpadnet.training.batches import Batch
from cpadnet.training.losses import LOSSES
from cpadnet.training.natural import Natural
from cpadnet.training.optimiser import build_optimisers
from cpadnet.training.recipe import Recipe
from cpadnet.training.symmetry import both_views, weighed_error

_STEPS_BEFORE_RECORDING = 3


def compile_network(network: Network) -> None:
    """The small one whole. The others by block, which is far quicker: those of a level share their code."""
    torch._dynamo.config.recompile_limit = 64
    options = {"triton.mix_order_reduction": False}  # This fusion has failed on NAF blocks.
    blocks = [each for each in network.modules() if isinstance(each, Block)]
    for part in [network] if network.spec.architecture == "fast" else blocks:
        part.compile(dynamic=False, options=options)


class Stepper:
    def __init__(self, network: Network, recipe: Recipe, distributed: bool = False) -> None:
        self._device = next(network.parameters()).device
        cuda = self._device.type == "cuda"
        self.optimisers = build_optimisers(network, recipe.optimiser)
        self._judge = LOSSES[recipe.optimiser.loss]
        if recipe.compile and cuda:
            compile_network(network)
            self._judge = torch.compile(self._judge, dynamic=False)
        self._model = nn.parallel.DistributedDataParallel(network) if distributed else network
        self._settings = recipe.optimiser
        has_bf16 = torch.cuda.is_bf16_supported(False) if cuda else cpu_has_bf16()
        self._mixed = recipe.precision == "mixed" and has_bf16
        self._stream = torch.cuda.Stream() if cuda and not distributed else None
        self._graph: torch.cuda.CUDAGraph | None = None
        self._taken = 0

    def __call__(self, batch: Batch, rate: float) -> Tensor:
        """Returns the loss, which the next step may overwrite."""
        for optimiser in self.optimisers:
            for group in optimiser.param_groups:
                group["lr"].fill_(rate * group["pace"])
        if self._graph:
            for recorded, new in zip(self._batch, batch, strict=True):
                recorded.copy_(new)
            self._graph.replay()
            if isinstance(optimiser, Natural):
                optimiser.review()
            return self._loss
        noisy, target = (each.contiguous(memory_format=torch.channels_last) for each in batch[:2])
        self._batch: Batch = batch._replace(noisy=noisy, target=target)
        self._model.zero_grad()
        self._taken += 1
        if not self._stream:
            return self._step()
        torch.cuda.synchronize()
        with torch.cuda.stream(self._stream):
            loss = self._step()
        torch.cuda.synchronize()
        if self._taken == _STEPS_BEFORE_RECORDING:
            self._model.zero_grad()
            self._graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(self._graph, stream=self._stream):
                self._loss: Tensor = self._step()
        return loss

    def _step(self) -> Tensor:
        noisy, target, condition, slack = self._batch
        # Timing cuDNN's kernels pays here alone: the simulator's shapes keep changing.
        with torch.backends.cudnn.flags(enabled=True, benchmark=True):
            with torch.autocast(self._device.type, torch.bfloat16, enabled=self._mixed, cache_enabled=False):
                if weight := self._settings.symmetry:
                    error = weighed_error(self._model(*both_views(noisy, condition)), target, weight)
                else:
                    error = self._model(noisy, condition) - target
            loss = self._judge(error, noisy, slack)
            loss.backward()
        if self._settings.clip:
            nn.utils.clip_grad_norm_(self._model.parameters(), self._settings.clip)
        for optimiser in self.optimisers:
            optimiser.step()
        return loss.detach()
