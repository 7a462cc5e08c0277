import copy
import io
import re
import runpy
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch
from torch import nn
from torch.utils.checkpoint import checkpoint

from cpadnet import Camera, ModelError, SettingError
from cpadnet.models.paper import ENCODERS
from cpadnet.nn import condition
from cpadnet.nn.naf import ChannelNorm
from cpadnet.nn.restormer import BiasFreeNorm

C = 4
SHOTS = [Camera(100, 1 / 60, 2.8), Camera(6400, 1 / 500, 8)]


class LayerNorm2d(nn.Module):
    def __init__(self):
        super().__init__()
        self.gamma = nn.Parameter(torch.ones(1, C, 1, 1))

    def forward(self, x):
        return (x - x.mean(1, keepdim=True)) / x.std(1, keepdim=True) * self.gamma


class LlamaRMSNorm(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.ones(C))

    def forward(self, x):
        return x * x.square().mean(-1, keepdim=True).rsqrt() * self.weight


class NestedLayerNorm(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.LayerNorm(C)

    def forward(self, x):
        return self.body(x.flatten(2).mT).mT.reshape(x.shape)


class Windowed(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm = nn.LayerNorm(C)

    def forward(self, x):
        return self.norm(x.reshape(-1, C, C)).reshape(x.shape)


def trained(model, **options):
    torch.manual_seed(0)
    wrapped = condition(model, **options).eval()
    for modulation in wrapped.modulations:
        nn.init.normal_(modulation.out.weight)
    return wrapped


@pytest.fixture
def pictures():
    """As wide and high as they have channels, so that their shape does not give the layout away."""
    return torch.randn(2, C, C, C, generator=torch.Generator().manual_seed(0))


@pytest.fixture
def small():
    return trained(nn.Sequential(nn.Conv2d(C, C, 1), ChannelNorm(C), nn.Conv2d(C, C, 1), LayerNorm2d()))


@pytest.mark.parametrize(
    ("norm", "axis"),
    [
        (nn.LayerNorm(C), 3),
        (nn.LayerNorm(C, elementwise_affine=False), 3),
        (nn.LayerNorm((C, C, C)), 1),
        (nn.RMSNorm(C), 3),
        (nn.GroupNorm(1, C), 1),
        (ChannelNorm(C), 1),
        (BiasFreeNorm(C), 1),
        (LayerNorm2d(), 1),
        (LlamaRMSNorm(), 3),
        (NestedLayerNorm(), 1),
        (Windowed(), 3),
    ],
    ids=lambda value: type(value).__name__,
)
def test_each_picture_gets_its_cameras_scale_and_shift_by_channel(pictures, norm, axis):
    plain = norm(pictures)
    assert torch.equal(condition(norm)(pictures, SHOTS), plain)

    wrapped = trained(norm)
    (modulation,) = wrapped.modulations
    for index, shot in enumerate(SHOTS):
        ((shift, scale),) = modulation(wrapped.embedding(torch.tensor(wrapped.encoder.encode(shot))[None]))
        expected = plain[index] * (1 + scale.movedim(1, axis)[0]) + shift.movedim(1, axis)[0]
        torch.testing.assert_close(wrapped(pictures, SHOTS)[index], expected)
    assert torch.equal(norm(pictures), plain)


@pytest.mark.parametrize("batch_first", [True, False])
@torch.no_grad()
def test_pytorchs_transformer_is_conditioned_in_either_order(batch_first):
    wrapped = trained(nn.TransformerEncoderLayer(C, 2, 8, batch_first=batch_first))
    tokens, axis = torch.randn(2, 2, C), int(not batch_first)
    apart = [wrapped(one, shot) for one, shot in zip(tokens.split(1, axis), SHOTS, strict=True)]
    torch.testing.assert_close(wrapped(tokens, SHOTS), torch.cat(apart, axis))
    assert not torch.allclose(wrapped(tokens, SHOTS[0]), wrapped(tokens, SHOTS[1]))


def test_cameras_may_be_given_in_several_ways(small, pictures):
    expected = small(pictures, SHOTS[1])
    for camera in (SHOTS[1], [SHOTS[1]] * 2, torch.tensor(small.encoder.encode(SHOTS[1]))):
        torch.testing.assert_close(small(pictures, camera=camera), expected)
    assert torch.equal(small(pictures), small(pictures, Camera()))
    for bad in (SHOTS + SHOTS[:1], 3200, torch.zeros(2, 3), []):
        with pytest.raises(SettingError):
            small(pictures, camera=bad)


def test_it_survives_copying_saving_and_casting(small, pictures):
    expected = small(pictures, SHOTS)
    torch.save(small, file := io.BytesIO())
    pickled = torch.load(io.BytesIO(file.getvalue()), weights_only=False)
    fresh = condition(copy.deepcopy(small.model))
    fresh.load_state_dict(small.state_dict())
    double = copy.deepcopy(small).double()
    nn.init.zeros_(small.modulations[0].out.weight)
    assert torch.equal(pickled(pictures, SHOTS), expected)
    assert torch.equal(fresh(pictures, SHOTS), expected)
    torch.testing.assert_close(double(pictures.double(), SHOTS).float(), expected, atol=1e-4, rtol=0)
    assert condition(nn.LayerNorm(C).bfloat16())(pictures.bfloat16(), SHOTS).dtype == torch.bfloat16


def test_threads_keep_their_own_cameras(small, pictures):
    shots = [Camera(iso) for iso in range(100, 20000, 100)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda shot: small(pictures, shot), shots))
    assert all(torch.equal(got, small(pictures, shot)) for got, shot in zip(results, shots, strict=True))


def test_gradients_reach_every_modulation_and_are_never_silently_wrong(small, pictures):
    checkpoint(small, pictures, SHOTS, use_reentrant=False).square().sum().backward()
    assert all(modulation.out.weight.grad.any() for modulation in small.modulations)

    class Checkpointed(Windowed):
        def forward(self, x):
            return checkpoint(self.norm, x, use_reentrant=True)

    with pytest.raises(ModelError, match="checkpointing"):
        trained(Checkpointed())(pictures.requires_grad_(), SHOTS).sum().backward()


def test_other_norms_and_encoders_can_be_asked_for(pictures):
    model = nn.Sequential(nn.GroupNorm(2, C))
    with pytest.raises(ModelError, match="no layer norm"):
        condition(model)
    wrapped = trained(model, encoder=ENCODERS["sidd"], norms=(nn.GroupNorm,))
    assert not torch.equal(*(wrapped(pictures, Camera(100, 0.01, name=name)) for name in ("S6", "GP")))
    with pytest.raises(ModelError, match="already"):
        condition(wrapped)


def test_the_example_learns_to_be_steered(capsys):
    pytest.importorskip("transformers")
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "plug_in.py"))
    printed = capsys.readouterr().out
    low, true, high = map(float, re.findall(r"removed ([\d.]+)", printed))
    assert "output unchanged: True" in printed
    assert low < true < high
