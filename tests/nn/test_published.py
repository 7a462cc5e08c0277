import json
import math
import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from cpadnet import Camera, Denoiser, ModelError, SettingError
from cpadnet.models.paper import DROPOUT, ENCODERS
from cpadnet.nn import load_network, save_network
from cpadnet.nn.published import _fold_vector

NAF_NAMES = (
    "stem conv_in, head conv_out, encoders.0 NAFBlock_enc1, encoders.1 NAFBlock_enc2, middle NAFBlock_mid, "
    "decoders.0 NAFBlock_dec1, decoders.1 NAFBlock_dec2, merges.0 channel_reduce1, merges.1 channel_reduce2, "
    "mix_norm norm1, feed_norm norm2, mix_in conv1, depthwise conv2, mix_out conv3, feed_in conv4, "
    "feed_out conv5, attention sca.1, mix_gain beta, feed_gain gamma, "
)
RESTORMER_NAMES = (
    "stem patch_embed.proj, head output, encoders.0 encoder_level1, encoders.1 encoder_level2, "
    "middle latent, decoders.0 decoder_level1, decoders.1 decoder_level2, merges.1 reduce_chan_level2, "
    "mix_norm norm1.body, feed_norm norm2.body, mix_in attn.qkv, depthwise attn.qkv_dwconv, "
    "temperature attn.temperature, mix_out attn.project_out, feed_in ffn.project_in, "
    "feed_depthwise ffn.dwconv, feed_out ffn.project_out, "
)
SHARED_NAMES = (
    "downs.0 down1_2.body.0, downs.1 down2_3.body.0, ups.0 up2_1.body.0, ups.1 up3_2.body.0, "
    "modulation.hidden adaLN_modulation.1, modulation.out adaLN_modulation.3, "
    "embedding.devices phone2vector.weight"
)


def as_published(network):
    names = {"naf": NAF_NAMES, "restormer": RESTORMER_NAMES}[network.spec.architecture] + SHARED_NAMES
    weights = network.state_dict()
    for ours, theirs in map(str.split, names.split(",")):
        weights = {re.sub(rf"\b{ours}\b", theirs, name): tensor for name, tensor in weights.items()}
    return {"denoiser_state_dict": weights}


def test_outputs_match_the_authors_code(shared_data, tmp_path):
    folder = shared_data / "published-format"
    arrays = np.load(folder / "arrays.npz")
    for case in json.loads((folder / "cases.json").read_text()):
        anonymous = shutil.copyfile(folder / case["checkpoint"], tmp_path / "model.pth")
        shot = Camera(case["iso"], case["exposure_s"], case.get("f_number"), case.get("camera"))
        result = Denoiser(anonymous, precision="fp32")(arrays["input"], shot)
        np.testing.assert_allclose(result, arrays[case["expected"]], atol=1e-4, rtol=0, err_msg=str(case))


@pytest.mark.parametrize("dataset", [None, "sid", "sidd"])
@pytest.mark.parametrize("architecture", ["naf", "restormer"])
def test_the_spec_is_inferred_and_survives_conversion(tiny, tmp_path, architecture, dataset):
    network = tiny(architecture, ENCODERS.get(dataset))
    torch.save(as_published(network), tmp_path / "weights")
    loaded = load_network(tmp_path / "weights")
    assert loaded.spec == replace(network.spec, dropout=DROPOUT if dataset else 0)
    assert not loaded.training
    for name, tensor in network.state_dict().items():
        assert ".hidden." in name or torch.equal(loaded.state_dict()[name], tensor)
    save_network(loaded, tmp_path / "ours.safetensors")
    assert load_network(tmp_path / "ours.safetensors").spec == loaded.spec


def their_nine(p, low, high):
    powers = [ratio**power for ratio in (p / high, low / p) for power in (1, 0.5, 0.25)]
    return [*powers, math.log(p / low, high / low), math.sin(math.log2(p)), math.cos(math.log2(p))]


@given(st.floats(50, 10000), st.floats(0.033, 0.05), st.floats(3.2, 22), st.booleans())
def test_a_folded_layer_sees_their_vector(iso, exposure_s, f_number, by_phone):
    weights = {".modulation.hidden.weight": torch.eye(27), ".modulation.hidden.bias": torch.zeros(27)}
    _fold_vector(weights, by_phone)
    shot = Camera(iso, exposure_s, f_number, "S6")
    ours = torch.from_numpy(ENCODERS["sidd" if by_phone else "sid"].encode(shot))[:27]
    if by_phone:
        ours[18:] = torch.arange(9)
        theirs = [*range(9), *their_nine(iso, 50, 10000), *their_nine(1 / exposure_s, 20, 8460)]
    else:
        theirs = (
            their_nine(exposure_s, 0.033, 0.1) + their_nine(iso, 50, 25600) + their_nine(f_number, 3.2, 22)
        )
    np.testing.assert_allclose(torch.nn.functional.linear(ours, *weights.values()), theirs, atol=1e-6)


def test_a_missing_setting_is_named(tiny, tmp_path):
    torch.save(as_published(tiny("naf", ENCODERS["sidd"])), tmp_path / "m.pth")
    with pytest.raises(SettingError, match="G4, GP"):
        Denoiser(tmp_path / "m.pth")(np.zeros((8, 8, 3), np.uint8), Camera(100, 0.01))


@pytest.mark.parametrize("zipped", [True, False])
def test_a_file_that_would_run_code_is_refused(tmp_path, zipped):
    class Toucher:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    torch.save({"denoiser_state_dict": Toucher()}, tmp_path / "m.pth", _use_new_zipfile_serialization=zipped)
    with pytest.raises(ModelError, match=r"m\.pth: refused"):
        Denoiser(tmp_path / "m.pth")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("fault", ["cut", "empty", "foreign", "no weights", "missing", "misshapen"])
def test_a_bad_file_gets_one_line(tiny, tmp_path, fault):
    path, saved = tmp_path / "m.pth", as_published(tiny("naf", ENCODERS["sid"]))
    weights = saved["denoiser_state_dict"]
    if fault == "missing":
        del weights["conv_out.bias"]
    if fault == "misshapen":
        weights["conv_out.bias"] = torch.zeros(4)
    torch.save({"foreign": [1], "no weights": {"denoiser_state_dict": {}}}.get(fault, saved), path)
    path.write_bytes(path.read_bytes()[: {"cut": 5000, "empty": 0}.get(fault)])
    with pytest.raises(ModelError, match=r"^.*m\.pth: .{10,300}$"):
        load_network(path)
