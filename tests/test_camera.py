import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cpadnet import Camera, SettingError
from cpadnet.camera import format_shutter, parse_f_number, parse_iso, parse_shutter
from cpadnet.vector import Encoder, equalise

STEERABLE = Encoder(devices=("G4", "S6"), steerable=True)
setting = st.none() | st.floats(1e-9, 1e9)


@pytest.mark.parametrize(
    ("parse", "value", "spellings"),
    [
        (
            parse_shutter,
            0.004,
            ["1/250", "1/250s", " 1 / 250 sec", "1/250th", "0.004", "0,004", ".004", "4ms", "4E-03"],
        ),
        (parse_shutter, 2, ['2"', "2s", "2 seconds", "2\u2033"]),
        (parse_shutter, 0.3, ['0"3']),
        (parse_shutter, 1 / 4000, ["1/4,000"]),
        (parse_f_number, 2.8, ["2.8", "f/2.8", "F2,8", "\u0192/2.8", "1:2.8"]),
        (parse_iso, 12800, ["12800", "ISO12800", "iso 12,800", "12\u00a0800", "12.800", "12800.0"]),
    ],
)
def test_values_as_photographers_type_them(parse, value, spellings):
    assert [parse(text) for text in spellings] == pytest.approx([value] * len(spellings))


@pytest.mark.parametrize("parse", [parse_iso, parse_shutter, parse_f_number])
@pytest.mark.parametrize("text", ["", "0", "-2", "nan", "inf", "1/0", "auto", "1e999"])
def test_nonsense_is_refused(parse, text):
    with pytest.raises(SettingError, match="such as"):
        parse(text)


def test_a_bare_shutter_number_is_ambiguous():
    with pytest.raises(SettingError, match="1/250 or 250s"):
        parse_shutter("250")


@given(st.integers(4, 32000))
def test_a_shown_shutter_speed_reads_back(denominator):
    assert parse_shutter(format_shutter(1 / denominator)) == 1 / denominator


@pytest.mark.parametrize("iso", [0, -100, math.nan, math.inf, "3200"])
def test_a_camera_refuses_impossible_settings(iso):
    with pytest.raises(SettingError, match="iso"):
        Camera(iso=iso)


def test_the_nine_functions():
    expected = [
        1 / 16,
        1 / 4,
        1 / 2,
        1 / 4,
        1 / 2,
        2**-0.5,
        1 / 3,
        (1 + math.sin(2)) / 2,
        (1 + math.cos(2)) / 2,
    ]
    assert equalise(4, (1, 64)) == pytest.approx(expected)
    assert (equalise(1000, (1, 64)) == equalise(64, (1, 64))).all()


@given(setting, setting, setting, st.floats(-30, 30))
def test_a_condition_is_in_0_to_1_and_zero_only_where_unknown(iso, exposure_s, f_number, push):
    condition = STEERABLE.encode(Camera(iso, exposure_s, f_number), push)
    assert condition.shape == (STEERABLE.size,)
    assert 0 <= condition.min() <= condition.max() <= 1
    assert condition[:27].reshape(3, 9).any(1).tolist() == [
        each is not None for each in (iso, exposure_s, f_number)
    ]


def test_a_trained_phone_replaces_the_f_number_except_in_its_own_jpegs():
    phone = STEERABLE.encode(Camera(800, 0.01, 1.9, "s6"))
    assert (phone[18:27].any(), phone[27:29].tolist()) == (False, [0, 1])
    jpeg = STEERABLE.encode(Camera(800, 0.01, 1.9, "S6", processed=True))
    assert np.array_equal(jpeg, STEERABLE.encode(Camera(800, 0.01, 1.9)))


def test_a_paper_model_names_what_is_missing():
    with pytest.raises(SettingError, match=r"shutter speed .* and F-number"):
        Encoder().encode(Camera(iso=100))
    with pytest.raises(SettingError, match="one of G4, S6"):
        Encoder(f_number=None, devices=("G4", "S6")).encode(Camera(100, 0.01, 2.0))
