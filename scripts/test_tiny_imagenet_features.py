import shutil
from pathlib import Path

import numpy as np
import pytest
import timm
import torch
from PIL import Image

import tiny_imagenet_features as script

# A tiny architecture, so that the tests need no download.
MODEL = "test_resnet"
WNIDS = ["n01", "n02", "n03", "n04"]
PER_CLASS = 3
GREY = "train/n01/images/n01_0.JPEG"


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    # Threads only wait for each other on inputs this small.
    torch.set_num_threads(1)


@pytest.fixture
def model():
    torch.manual_seed(0)
    return timm.create_model(MODEL).eval()


@pytest.fixture
def run(tmp_path, monkeypatch, model):
    """Fill the working folder with inputs, and return a way to run the script."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    for wnid in WNIDS:
        folder = Path("data/train", wnid, "images")
        folder.mkdir(parents=True)
        (folder.parent / f"{wnid}_boxes.txt").touch()
        (folder / f"._{wnid}_0.JPEG").touch()
        for i in range(PER_CLASS):
            pixels = rng.integers(256, size=(64, 64, 3), dtype=np.uint8)
            Image.fromarray(pixels).save(folder / f"{wnid}_{i}.JPEG")
    Image.open(f"data/{GREY}").convert("L").save(f"data/{GREY}")
    Path("tasks.csv").write_text("task,wnid\na,n01\na,n02\nb,n03\nb,n04\n")
    torch.save(model.state_dict(), "weights.pth")

    def run(*flags, data="data", output="out.npz"):
        usual = ["--tasks", "tasks.csv", "--model", MODEL, "--weights", "weights.pth"]
        return script.main([data, output, *usual, *flags])

    return run


@pytest.fixture
def fails(run, capsys):
    """Return a check that a run fails before extraction and changes no file."""

    def fails(message, *flags, **paths):
        Path("out.npz").write_text("earlier result")
        before = set(Path().iterdir())
        assert run(*flags, **paths) == 1
        stderr = capsys.readouterr().err
        assert message in stderr
        assert "features:" not in stderr
        assert set(Path().iterdir()) == before
        assert Path("out.npz").read_text() == "earlier result"

    return fails


def load(path="out.npz"):
    with np.load(path) as arrays:
        return dict(arrays)


def test_arrays(run, capsys):
    assert run() == 0
    assert "features: 100%" in capsys.readouterr().err
    out = load()
    assert list(out) == ["features", "labels", "task", "validation"]
    assert [a.dtype for a in out.values()] == ["float32", "int64", "int64", "bool"]
    assert out["labels"].tolist() == np.repeat([0, 1, 0, 1], PER_CLASS).tolist()
    assert out["task"].tolist() == np.repeat([0, 0, 1, 1], PER_CLASS).tolist()
    assert out["validation"].reshape(4, PER_CLASS).sum(axis=1).tolist() == [1] * 4


def test_features_are_those_of_the_local_weights(run, model):
    assert Image.open(f"data/{GREY}").mode == "L"
    assert run("--batch-size", "5") == 0
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    paths = sorted(Path("data").rglob("n*.JPEG"))
    batch = torch.stack([transform(Image.open(p).convert("RGB")) for p in paths])
    with torch.no_grad():
        want = model.forward_head(model.forward_features(batch), pre_logits=True)
    np.testing.assert_allclose(load()["features"], want, rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("data", ["data.zip", ".", "data/train"])
def test_zip_and_folders_agree(run, data):
    shutil.make_archive("data", "zip", base_dir="data")
    assert run() == 0
    assert run(data=data, output="other.npz") == 0
    np.testing.assert_equal(load("other.npz"), load())


def test_custom_grouping(run):
    Path("other.csv").write_bytes(b"\xef\xbb\xbfwnid, task\r\nn04, z\r\nn01, z\r\n")
    assert run() == 0
    assert run("--tasks", "other.csv", output="other.npz") == 0
    out, other, rows = load(), load("other.npz"), [9, 10, 11, 0, 1, 2]
    assert other["labels"].tolist() == [0, 0, 0, 1, 1, 1]
    assert not other["task"].any()
    np.testing.assert_equal(other["validation"], out["validation"][rows])
    np.testing.assert_allclose(other["features"], out["features"][rows], atol=1e-5)


def test_default_grouping_and_seeded_split():
    tasks = script.read_tasks(script.DEFAULT_TASKS)
    wnids = {wnid for task in tasks for wnid in task}
    assert [len(task) for task in tasks] == [10] * 5
    assert len(wnids) == 50
    names = [f"train/{w}/images/{i}.JPEG" for w in wnids for i in range(30)]
    rows = script.choose_rows(names, tasks, 0)
    held_out = np.reshape([row.validation for row in rows], (50, 30))
    assert held_out.sum(axis=1).tolist() == [3] * 50
    assert script.choose_rows(names[::-1], tasks, 0) == rows
    assert script.choose_rows(names, tasks, 1) != rows


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"", "needs columns task and wnid"),
        (b"a,n01\na,n02\n", "needs columns task and wnid"),
        (b"\xff\xfe", "cannot read tasks.csv"),
        (b"task,wnid\n", "no classes"),
        (b"task,wnid\na,n01\na\n", "tasks.csv:3: task or wnid is empty"),
        (b"task,wnid\na,n01\na,n01\n", "tasks.csv:3: n01 is in task a twice"),
        (b"task,wnid\na,n01\n", "at least 2"),
        (b"task,wnid\na,n01\na,n02\nb,n01\nb,n03\nb,n04\n", "same number"),
        (b"task,wnid\na,n01\na,n99\n", "no images of class n99"),
    ],
)
def test_bad_grouping(fails, text, message):
    Path("tasks.csv").write_bytes(text)
    fails(message)


def test_bad_paths(fails):
    Path("folder.npz").mkdir()
    fails("cannot read absent.csv", "--tasks", "absent.csv")
    fails("cannot read absent.zip", data="absent.zip")
    fails("as a zip or folder", data="tasks.csv")
    fails("no files like train/", data="folder.npz")
    fails("cannot write absent/out.npz", output="absent/out.npz")
    fails("it is a folder", output="folder.npz")


@pytest.mark.parametrize("keep", [0, 1000])
def test_unreadable_image(fails, keep):
    path = Path("data/train/n04/images/n04_2.JPEG")
    path.write_bytes(path.read_bytes()[:keep])
    fails("n04_2.JPEG")


def test_bad_model(fails):
    torch.save({"other.weight": torch.zeros(1)}, "other.pth")
    fails("cannot load model absent", "--model", "absent")
    fails("absent.pth: no such file", "--weights", "absent.pth")
    fails("cannot load model", "--weights", "tasks.csv")
    fails("tensors are missing", "--weights", "other.pth")


def test_interrupt_leaves_no_file(run, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(script, "extract", interrupt)
    before = set(Path().iterdir())
    assert run() == 130
    assert set(Path().iterdir()) == before


@pytest.mark.parametrize("args", ["a.npz --seed -1", "a.npz --batch-size 0", "a.zip"])
def test_bad_flags(args):
    with pytest.raises(SystemExit, match="2"):
        script.parse_args(["data", *args.split()])
