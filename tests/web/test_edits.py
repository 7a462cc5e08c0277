"""Saved settings, and brushwork as a mask."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cpadnet.errors import SettingError
from cpadnet.web.brush import MASK_SIDE, Stroke, paint
from cpadnet.web.edits import Edits
from cpadnet.web.store import Store

DAB = {"amount": -1, "radius": 0.1, "points": [[0.5, 0.5]]}
VERSION_1 = """{"version": 1, "edits": {"model": "cpadnet", "iso": 6400.0, "exposure_s": null,
"f_number": 4.0, "strength": 0.8, "luma": 1.0, "chroma": 1.5,
"strokes": [{"amount": -1.0, "radius": 0.1, "points": [[0.5, 0.5]]}]}}"""


def stored(tmp_path, text):
    (tmp_path / "edits").mkdir()
    (tmp_path / "edits" / "id.json").write_text(text)
    return Store(tmp_path, Edits())


def test_version_1_opens(tmp_path):
    expected = Edits(model="cpadnet", iso=6400, f_number=4, strength=0.8, chroma=1.5, strokes=[DAB])
    assert stored(tmp_path, VERSION_1).load("id") == expected


@pytest.mark.parametrize(
    ("text", "cause"), [("", "unreadable"), ("[]", "unreadable"), ('{"version": 2, "edits": 0}', "newer")]
)
def test_a_file_that_cannot_be_opened_is_named(tmp_path, text, cause):
    with pytest.raises(SettingError, match=f"id.json: .*{cause}"):
        stored(tmp_path, text).load("id")


def test_edits_survive_a_restart_and_never_touch_the_folder(serve, folder):
    def contents():
        return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.iterdir()}

    before, first = contents(), serve(folder)
    assert first.json("PUT", f"edits/{first.ids()['a.jpg']}", {"iso": 800, "strokes": [DAB]})
    second = serve(folder)
    a, b = second.json("GET", "library")["photos"]
    assert (a["edited"], b["edited"]) == (True, False)
    edits = second.json("GET", f"photos/{a['id']}")["edits"]
    assert (edits["iso"], edits["strokes"]) == (800, [DAB])
    assert contents() == before
    assert second.json("PUT", f"edits/{a['id']}", {}) is False


@pytest.mark.parametrize("brushwork", [False, True])
def test_apply_to_all_replaces_brushwork_only_if_asked(client, brushwork):
    b, theirs = client.ids()["b.png"], {**DAB, "radius": 0.3}
    client.json("PUT", f"edits/{b}", {"luma": 0.2, "strokes": [theirs]})
    client.json("PUT", "edits", {"edits": {"strength": 0.5, "strokes": [DAB]}, "brushwork": brushwork})
    edits = client.json("GET", f"photos/{b}")["edits"]
    assert (edits["strength"], edits["luma"], edits["strokes"]) == (0.5, 1, [DAB if brushwork else theirs])


def test_values_out_of_range_are_refused(client):
    path = f"edits/{client.ids()['a.jpg']}"
    for edits in ({"iso": 0}, {"strength": 3}, {"colour": 1}, {"strokes": [{**DAB, "points": []}]}):
        assert client.put(path, json=edits).status_code == 422, edits


def local_strength(strokes, strength=1.0, size=(100, 200)):
    peak, mask = paint(tuple(Stroke(**stroke) for stroke in strokes), *size, strength, 2.0)
    return peak * (mask / 65535)


def test_strokes_paint_down_and_up_and_erase():
    line = {"amount": 1, "radius": 0.05, "points": [[0.1, 0.2], [0.9, 0.2]]}
    strength = local_strength([line, DAB], 0.8)
    assert (strength[20, 20:180] == 2).all()
    assert strength[50, 100] == 0
    assert 0 < strength[50, 115] < 0.8
    assert strength[90, 10] == pytest.approx(0.8, abs=1e-4)
    assert (local_strength([DAB, {**DAB, "amount": 0, "radius": 0.3}]) == 1).all()
    assert local_strength([line], 0)[20, 100] == 2


def test_painting_up_asks_for_the_strong_result_only_there():
    controls = Edits(strokes=[{**DAB, "amount": 1}]).controls(4000, 6000, 2.0)
    assert controls.needs_strong(np.s_[1900:2100, 2900:3100], (4000, 6000))
    assert not controls.needs_strong(np.s_[0:500, 0:500], (4000, 6000))


shares = st.floats(-0.5, 1.5)
strokes = st.builds(
    Stroke,
    amount=st.floats(-1, 1),
    radius=st.floats(1e-5, 0.2),
    points=st.lists(st.tuples(shares, shares), min_size=1, max_size=3),
)


@given(
    st.lists(strokes, min_size=1, max_size=3), st.integers(1, 20000), st.integers(1, 3000), st.floats(0, 2)
)
def test_any_brushwork_gives_a_mask_that_fits(strokes, height, width, strength):
    controls = Edits(strokes=strokes, strength=strength).controls(height, width, 2.0)
    controls.check_size((height, width))
    assert max(controls.mask.shape) <= MASK_SIDE
    assert controls.strength in (strength, 2)
