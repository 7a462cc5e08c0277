from collections import Counter

import numpy as np
import pytest
import rawpy
from PIL import Image

from cpadnet import Camera, DataError
from cpadnet.datasets import list_benchmark, list_settings, open_pairs, overlaps


@pytest.mark.parametrize("listed", [".png", ".ARW"])
def test_sid_trains_on_train_and_val_and_tests_on_test(trees, listed):
    folder = trees.sid(listed=listed)
    train, test = open_pairs(folder, "train"), open_pairs(folder)
    assert (train.name, [pair.scene for pair in train.pairs]) == (
        "sid-sony-train+val",
        ["00001", "00001", "20005", "20005"],
    )
    assert (test.name, test.pairs[0].camera) == (
        "sid-sony-test",
        Camera(1600, 0.04, 5.6, "Sony a7S II", False),
    )
    assert np.array_equal(test.read(1)[0], Image.open(folder / "Sony/short/10003_01_0.1s.png"))
    assert open_pairs(folder / "Sony_test_list.txt").pairs == test.pairs


@pytest.mark.parametrize(("subset", "suffix", "listed"), [("Sony", ".ARW", ".png"), ("Fuji", ".RAF", None)])
def test_sid_raw_is_developed_by_rawpys_defaults_once(trees, monkeypatch, subset, suffix, listed):
    pairs = open_pairs(trees.sid(subset, suffix, listed))
    with rawpy.imread(str(pairs.pairs[0].noisy.path)) as raw:
        developed = raw.postprocess()
    assert np.array_equal(pairs.read(0)[0], developed)
    monkeypatch.delattr(type(pairs.pairs[0].noisy), "decode")
    assert np.array_equal(pairs.read(0)[0], developed)
    assert np.array_equal(pairs.read_patch(0, 4, 9, 20)[0], developed[4:24, 9:29])


def test_sid_raw_shot_upright_has_its_developed_shape(trees):
    folder = trees.sid(suffix=".ARW")
    for path in folder.rglob("10003*.ARW"):
        trees.save(path, trees.pair((40, 56))[0], orientation=6)
    pairs = open_pairs(folder)
    assert (*pairs.shape(0), 3) == pairs.pairs[0].noisy.decode().shape == (56, 40, 3)


def test_sid_with_both_cameras_asks_which(trees):
    trees.sid("Sony")
    folder = trees.sid("Fuji")
    with pytest.raises(DataError, match="both SID cameras"):
        open_pairs(folder)
    assert open_pairs(folder / "Fuji").name == "sid-fuji-test"


def test_sid_faults_are_named(trees):
    folder = trees.sid(suffix=".ARW")
    (folder / "Sony/long/20005_00_10s.ARW").unlink()
    (folder / "Sony/short/00001_00_0.04s.ARW").write_bytes(b"not a photo")
    with pytest.raises(
        DataError, match=r"00001_00_0.04s.ARW: cannot be read.*20005_00_10s.ARW: no such file"
    ):
        open_pairs(folder, "train")
    (folder / "Sony_test_list.txt").write_text("\n./Sony/short/10003_00_0.04s.ARW ISO200 F9\n")
    with pytest.raises(DataError, match="line 2: not a SID row"):
        open_pairs(folder)


@pytest.mark.parametrize(("medium", "name", "count"), [(True, "sidd-medium", 4), (False, "sidd-small", 2)])
def test_sidd_scenes_open_from_any_of_their_folders(trees, medium, name, count):
    folder = trees.sidd(medium)
    for path in (folder.parent, folder, folder / "Data", folder / "Scene_Instances.txt"):
        pairs = open_pairs(path, "train")
        last = pairs.pairs[-1]
        assert (pairs.name, len(pairs), last.scene) == (name, count, "002")
        assert last.camera == Camera(1600, 1 / 1000, None, "GP", False)
        assert last.clean.path.name == last.noisy.path.name.replace("NOISY", "GT")


def test_sidd_missing_frames_and_instances_are_named(trees):
    folder = trees.sidd()
    next(folder.rglob("0001_NOISY_SRGB_011.PNG")).unlink()
    next(folder.rglob("0052_002_*")).rename(folder / "elsewhere")
    with pytest.raises(DataError, match=r"0001_NOISY_SRGB_011.PNG: no such file.*0052_002_GP"):
        open_pairs(folder, "train")


@pytest.mark.parametrize("compressed", [True, False])
def test_sidd_blocks_equal_scipys(trees, compressed):
    folder, arrays = trees.blocks(compressed)
    pairs, benchmark = open_pairs(folder), list_benchmark(folder)
    assert (pairs.name, [pair.camera.iso for pair in pairs.pairs]) == (
        "sidd-validation",
        [100] * 3 + [1600] * 3,
    )
    for index in range(6):
        found = [*pairs.read(index), benchmark[index][0].read()]
        assert np.array_equal(found, [array[divmod(index, 3)] for array in arrays.values()])
    assert np.array_equal(
        pairs.read_patch(4, 2, 3, 16)[1], arrays["ValidationGtBlocksSrgb"][1, 1, 2:18, 3:19]
    )


def test_sidd_blocks_take_settings_from_the_benchmarks_folders(trees):
    folder, _ = trees.blocks()
    listed, expected = folder / "benchmark_instances.txt", open_pairs(folder).pairs
    for name in listed.read_text().split():
        (folder / "SIDD_Benchmark_Data" / name).mkdir(parents=True)
    listed.unlink()
    assert open_pairs(folder / "ValidationNoisyBlocksSrgb.mat").pairs == expected


def test_a_sidd_folder_never_trains_on_its_validation_blocks(trees):
    folder, _ = trees.blocks()
    with pytest.raises(DataError, match="SIDD train data"):
        open_pairs(folder, "train")
    trees.sidd()
    assert [open_pairs(folder, split).name for split in ("train", "test")] == [
        "sidd-medium",
        "sidd-validation",
    ]


def test_sidd_block_faults_are_named(trees):
    folder, _ = trees.blocks(compressed=False)
    with pytest.raises(DataError, match="no ground truth"):
        open_pairs(folder / "BenchmarkNoisyBlocksSrgb.mat")
    truth = folder / "ValidationGtBlocksSrgb.mat"
    truth.write_bytes(truth.read_bytes()[:-100])
    with pytest.raises(DataError, match=r"GtBlocksSrgb\.mat: cut short"):
        open_pairs(folder).prepare()
    (folder / "benchmark_instances.txt").write_text("0001_001_S6_00100_00060_3200_L")
    with pytest.raises(DataError, match=r"holds 2 images but .* names 1"):
        open_pairs(folder)
    truth.write_text("<html>Download quota exceeded</html>")
    with pytest.raises(DataError, match=r"GtBlocksSrgb\.mat: damaged"):
        open_pairs(folder)


def test_folders_pair_by_name_with_settings_from_exif(trees):
    folder, (noisy, clean), exif = trees.root / "mine", trees.pair((40, 56)), Image.Exif()
    exif.get_ifd(0x8769).update({0x8827: 6400, 0x829A: 0.02, 0x829D: 4.0})
    trees.save(folder / "Noisy/day 1/Cat.JPG", noisy, exif=exif)
    trees.save(folder / "clean/day 1/cat.png", clean)
    for other in ("Noisy/day 1/._Cat.JPG", "Noisy/day 1/Cat.xmp", "clean/Thumbs.db"):
        (folder / other).write_text("not a photo")
    (pair,) = open_pairs(folder).pairs
    assert (pair.camera.iso, pair.camera.exposure_s, pair.camera.f_number) == pytest.approx((6400, 0.02, 4))
    trees.save(folder / "clean/dog.png", clean)
    with pytest.raises(DataError, match=r"dog\.png has no match in .*Noisy"):
        open_pairs(folder)
    (folder / "pairs.csv").write_text("noisy,clean\nNoisy/day 1/Cat.JPG,clean/dog.png")
    assert open_pairs(folder).pairs[0].camera == pair.camera


def test_a_path_without_data_is_named(trees, tmp_path):
    with pytest.raises(DataError, match="is one photo"):
        open_pairs(trees.table() / "noisy/0.png")
    with pytest.raises(DataError, match=r"holds no pairs\.csv"):
        open_pairs(tmp_path)
    with pytest.raises(DataError, match="absent: cannot be read"):
        open_pairs(tmp_path / "absent")


def test_overlapping_data_sets_are_known():
    assert overlaps("sid-sony-train+val", "sid-sony-val")
    assert overlaps("sidd-medium", "sidd-small")
    assert not overlaps("sid-sony-train+val", "sid-sony-test")
    assert not overlaps("sidd-train", "sidd-test")


def test_the_real_lists_give_the_papers_splits(shared_data):
    lists = shared_data / "lists"
    sid = list_settings(lists)
    assert {name: len(cameras) for name, cameras in sid.items()} == {
        "sid-sony-train+val": 2099,
        "sid-sony-test": 598,
    }
    assert {camera.exposure_s for camera in sid["sid-sony-test"]} == {0.033, 0.04, 0.1}
    for name, count in (("Scene_Instances.txt", 160), ("benchmark_instances.txt", 40)):
        (cameras,) = list_settings(lists / name).values()
        phones = Counter(camera.name for camera in cameras)
        assert (phones.total(), sorted(phones)) == (count, ["G4", "GP", "IP", "N6", "S6"])
    with pytest.raises(DataError, match=r"10003_00_0\.04s\.ARW: no such file.*; and 643 more"):
        open_pairs(lists)
