import gc
import multiprocessing
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cpadnet import DataError
from cpadnet.datasets import PairSet, matlab, open_pairs, pictures


def test_any_patch_equals_that_part_of_the_picture(trees):
    pairs = open_pairs(trees.table((150, 200)))
    whole = np.array(pairs.read(0))

    @given(st.data())
    def check(data):
        size = data.draw(st.integers(1, 150))
        top, left = data.draw(st.integers(0, 150 - size)), data.draw(st.integers(0, 200 - size))
        assert np.array_equal(
            pairs.read_patch(0, top, left, size), whole[:, top : top + size, left : left + size]
        )

    check()
    with pytest.raises(DataError, match="does not fit"):
        pairs.read_patch(0, 100, 0, 64)


def test_a_patch_costs_no_decode_and_no_frame_of_memory(trees, monkeypatch):
    pairs = open_pairs(trees.table((640, 640)))
    pairs.prepare()
    monkeypatch.delattr(pictures, "read_rgb")
    tracemalloc.start()
    for index in list(range(3)) * 20:
        pairs.read_patch(index, 300, 300, 64)
        gc.collect(0)  # NumPy's header parser leaves cycles
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 640 * 640 * 3 / 3


def test_a_changed_source_replaces_its_entry_and_the_data_folder_is_not_written(trees, cache_folder):
    folder = trees.table()
    before = set(folder.rglob("*"))
    open_pairs(folder).prepare()
    changed = trees.pair((40, 56))[0]
    trees.save(folder / "noisy/0.png", changed)
    assert np.array_equal(open_pairs(folder).read_patch(0, 0, 0, 40)[0], changed[:, :40])
    assert len(list(cache_folder.rglob("*.npy"))) == 6
    assert set(folder.rglob("*")) == before


def test_processes_can_fill_one_cache_together(trees, cache_folder):
    pairs = open_pairs(trees.table((300, 300)))
    with multiprocessing.get_context("spawn").Pool(2) as pool:
        pool.map(PairSet.prepare, [pairs] * 2)
    assert [path.suffix for path in cache_folder.rglob("*") if path.is_file()] == [".npy"] * 6
    assert all(np.array_equal(pairs.read_patch(index, 0, 0, 300), pairs.read(index)) for index in range(3))


def test_threads_decode_a_file_of_blocks_once(trees, monkeypatch):
    pairs, decoded, read_array = open_pairs(trees.blocks()[0]), [], matlab.read_array

    def slowly(path):
        decoded.append(path)
        time.sleep(0.05)
        return read_array(path)

    monkeypatch.setattr(matlab, "read_array", slowly)
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(pairs.read, range(6)))
    assert len(decoded) == 2


def test_an_entry_cut_short_by_a_power_failure_is_made_again(trees, cache_folder):
    pairs = open_pairs(trees.table())
    pairs.prepare()
    for number, entry in enumerate(cache_folder.rglob("*.npy")):
        entry.write_bytes(entry.read_bytes()[: number * 100])
    assert all(np.array_equal(pairs.read_patch(i, 0, 0, 40)[0], pairs.read(i)[0][:, :40]) for i in range(3))


def test_prepare_names_a_truncated_picture(trees):
    folder = trees.table()
    cut = folder / "noisy/2.png"
    cut.write_bytes(cut.read_bytes()[:2000])
    pairs = open_pairs(folder)
    with pytest.raises(DataError, match=r"noisy/2\.png: cannot be read"):
        pairs.prepare()
