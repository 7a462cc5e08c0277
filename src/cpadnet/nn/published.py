"""The paper's authors' .pth files, as our networks. Everything is inferred from the weights."""

import pickle
import re
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor

from cpadnet.errors import ModelError
from cpadnet.models.paper import DROPOUT, ENCODERS
from cpadnet.models.spec import ModelSpec
from cpadnet.nn.build import build_network
from cpadnet.nn.network import Network
from cpadnet.vector import FUNCTIONS

Weights = dict[str, Tensor]

# Their name for each part, in the NAF U-Net and in Restormer, then ours. `#` is a level, counted from 1.
_NAMES = {
    r"^module\.": "",
    r"^phone2vector\.weight": "embedding.devices",
    r"^(conv_in|patch_embed\.proj)\.": "stem.",
    r"^(NAFBlock_enc|encoder_level)#\.": "encoders.#.",
    r"^down#_\d\.body\.0\.": "downs.#.",
    r"^(NAFBlock_mid|latent)\.": "middle.",
    r"^up\d_#\.body\.0\.": "ups.#.",
    r"^(channel_reduce|reduce_chan_level)#\.": "merges.#.",
    r"^(NAFBlock_dec|decoder_level)#\.": "decoders.#.",
    r"^(conv_out|output)\.": "head.",
    r"\.adaLN_modulation\.1\.": ".modulation.hidden.",
    r"\.adaLN_modulation\.3\.": ".modulation.out.",
    r"\.norm1(\.body)?\.": ".mix_norm.",
    r"\.(conv1|attn\.qkv)\.": ".mix_in.",
    r"\.(conv2|attn\.qkv_dwconv)\.": ".depthwise.",
    r"\.sca\.1\.": ".attention.",
    r"\.attn\.temperature$": ".temperature",
    r"\.(conv3|attn\.project_out)\.": ".mix_out.",
    r"\.beta$": ".mix_gain",
    r"\.norm2(\.body)?\.": ".feed_norm.",
    r"\.(conv4|ffn\.project_in)\.": ".feed_in.",
    r"\.ffn\.dwconv\.": ".feed_depthwise.",
    r"\.(conv5|ffn\.project_out)\.": ".feed_out.",
    r"\.gamma$": ".feed_gain",
}


def is_pickled(path: Path) -> bool:
    """Whether the file begins as `torch.save`'s do, whatever its name. A safetensors file has `{` ninth."""
    try:
        with path.open("rb") as file:
            head = file.read(9)
    except OSError as error:
        raise ModelError(f"{path}: cannot be read: {error.strerror}") from error
    return head.startswith((b"PK", b"\x80")) and not head.endswith(b"{")


def load_published(path: Path) -> Network:
    """The network in one of the authors' files, in fp32 on the CPU and in eval mode."""
    weights = {_our_name(str(name)): tensor.float() for name, tensor in _read(path).items()}
    try:
        spec = _infer_spec(weights)
        if spec.encoder:
            _fold_vector(weights, by_phone=bool(spec.encoder.devices))
        with torch.device("meta"):  # nothing is allocated until the shapes are known to fit
            network = build_network(spec)
        network.load_state_dict(weights, assign=True)
    except (IndexError, KeyError, ModelError, RuntimeError, ValueError) as error:
        cause = " ".join(str(error).split())[:200]
        raise ModelError(f"{path}: its weights fit none of the paper's networks ({cause})") from error
    return network.eval()


def _read(path: Path) -> Weights:
    try:
        saved = torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        raise ModelError(f"{path}: refused: it holds more than weights, and could run code") from error
    except Exception as error:  # a damaged pickle can raise anything
        raise ModelError(f"{path}: not a readable checkpoint; it may be cut short") from error
    weights = saved.get("denoiser_state_dict") if isinstance(saved, dict) else None
    if not isinstance(weights, dict) or not all(isinstance(each, Tensor) for each in weights.values()):
        raise ModelError(f"{path}: not one of the paper's checkpoints: it has no denoiser_state_dict")
    return weights


def _our_name(name: str) -> str:
    for theirs, ours in _NAMES.items():
        if match := re.search(theirs.replace("#", r"(?P<level>\d)"), name):
            level = int(match.groupdict().get("level", 0)) - 1
            name = name.replace(match[0], ours.replace("#", str(level)), 1)
    return name


def _infer_spec(weights: Weights) -> ModelSpec:
    def count(prefix: str) -> int:
        return len({name.removeprefix(prefix).split(".")[0] for name in weights if name.startswith(prefix)})

    stages = [f"encoders.{level}." for level in range(count("encoders."))] + ["middle."]
    widths = tuple(len(weights[f"{stage}0.mix_norm.weight"]) for stage in stages)
    spec = ModelSpec("naf", widths, tuple(map(count, stages)))
    if "middle.0.temperature" in weights:
        heads = tuple(len(weights[f"{stage}0.temperature"]) for stage in stages)
        spec = replace(spec, architecture="restormer", heads=heads, refinement_blocks=count("refinement."))
    if "middle.0.modulation.out.weight" in weights:
        encoder = ENCODERS["sidd" if "embedding.devices" in weights else "sid"]
        spec = replace(spec, encoder=encoder, dropout=DROPOUT)
    return spec


def _fold_vector(weights: Weights, by_phone: bool) -> None:
    """Make each MLP's first layer take our vector, of which theirs is `matrix @ ours + offset`."""
    same, none = torch.eye(FUNCTIONS), torch.zeros(FUNCTIONS)
    # Their sine and cosine run from -1, ours from 0.
    signed = torch.tensor([1.0, 1, 1, 1, 1, 1, 1, 2, 2]).diag()
    signed_offset = torch.tensor([0.0, 0, 0, 0, 0, 0, 0, -1, -1])
    # Of a reciprocal, the rising and falling powers change places, and the logarithm and sine turn over.
    reciprocal = torch.tensor([1.0, 1, 1, 1, 1, 1, -1, -2, 2]).diag()[[3, 4, 5, 0, 1, 2, 6, 7, 8]]
    reciprocal_offset = torch.tensor([0.0, 0, 0, 0, 0, 0, 1, 1, -1])

    iso, exposure, last = range(3)  # our order; `parts` is in theirs
    if by_phone:
        parts = [(last, same, none), (iso, signed, signed_offset), (exposure, reciprocal, reciprocal_offset)]
    else:
        parts = [(place, signed, signed_offset) for place in (exposure, iso, last)]
    matrix = torch.cat([torch.kron(torch.eye(3)[[place]], block) for place, block, _ in parts])
    offset = torch.cat([each for _, _, each in parts])

    for name in [name for name in weights if name.endswith(".modulation.hidden.weight")]:
        bias = name.removesuffix("weight") + "bias"
        weights[bias] = weights[bias] + weights[name] @ offset
        weights[name] = weights[name] @ matrix
