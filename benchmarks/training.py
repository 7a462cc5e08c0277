"""Steps a second for CPADNet at the paper's batch and patch size: our step against a plain fp32 loop."""

import time

import torch

from cpadnet.nn import build_network
from cpadnet.training.batches import Batch
from cpadnet.training.recipe import load_recipe
from cpadnet.training.step import Stepper


def prepare(device):
    recipe = load_recipe("sid-cpadnet", {"precision": "mixed", "compile": True})
    count, side = recipe.data.batch, recipe.data.patch
    noisy, clean = torch.rand(2, count, 3, side, side, device=device)
    condition = torch.rand(count, recipe.model.encoder.size, device=device)
    batch = Batch(noisy, clean, condition, torch.zeros(count, device=device))
    network = build_network(recipe.model).to(device)
    adam = torch.optim.Adam(network.parameters(), recipe.optimiser.rate)

    def plain():
        adam.zero_grad()
        torch.nn.functional.l1_loss(network(noisy, batch.condition), clean).backward()
        adam.step()

    stepper = Stepper(build_network(recipe.model).to(device, memory_format=torch.channels_last), recipe)
    loops = {"plain fp32": plain, "ours": lambda: stepper(batch, recipe.optimiser.rate)}
    for step in [*loops.values()] * 4:
        step()
    return loops


def measure(loops, steps=20):
    rates = {}
    for name, step in loops.items():
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(steps):
            step()
        torch.cuda.synchronize()
        rates[name] = steps / (time.perf_counter() - start)
        print(f"{name}: {rates[name]:.1f} steps/s, {rates[name] / rates['plain fp32']:.2f}x")


if __name__ == "__main__":
    torch.backends.cudnn.benchmark = True
    print(torch.cuda.get_device_name())
    measure(prepare("cuda"))
