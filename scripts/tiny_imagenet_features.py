#!/usr/bin/env python3
"""Turn Tiny ImageNet into the .npz that `examples/metalearning -data` reads.

The file has one row for each training image of the chosen classes:

  features    float32, rows x d: pooled features, after the model's own
              evaluation preprocessing (d = 512 for ResNet-18)
  labels      0 to C-1 within each task, in the order of the CSV
  task        from 0, in the order of the CSV
  validation  true for a seeded 10% of each class

The default grouping, tiny-imagenet-tasks.csv, is five tasks of ten similar
classes. The paper does not list its classes, so this one is model-labelled.
"""

import argparse
import csv
import io
import os
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import BinaryIO, NamedTuple

import numpy as np
import timm
import torch
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError
from timm.data.config import resolve_model_data_config
from timm.data.transforms_factory import create_transform
from tqdm import tqdm

DEFAULT_MODEL = "resnet18.a1_in1k"
DEFAULT_TASKS = Path(__file__).with_name("tiny-imagenet-tasks.csv")

Transform = Callable[[Image.Image], torch.Tensor]
Reader = Callable[[str], bytes]


class InputError(Exception):
    """A problem that the user can fix, reported without a traceback."""


class Row(NamedTuple):
    image: str
    task: int
    label: int
    validation: bool


def read_tasks(path: Path) -> list[list[str]]:
    """Return the WordNet IDs of each task, in the order of the file."""
    tasks: dict[str, list[str]] = {}
    try:
        # utf-8-sig, because spreadsheets write a byte-order mark.
        with path.open(newline="", encoding="utf-8-sig") as file:
            records = csv.DictReader(file, restval="", skipinitialspace=True)
            if not {"task", "wnid"} <= set(records.fieldnames or ()):
                raise InputError(f"{path}: the header needs columns task and wnid")
            for record in records:
                where = f"{path}:{records.line_num}"
                task, wnid = record["task"].strip(), record["wnid"].strip()
                if not task or not wnid:
                    raise InputError(f"{where}: task or wnid is empty")
                if wnid in tasks.setdefault(task, []):
                    raise InputError(f"{where}: {wnid} is in task {task} twice")
                tasks[task].append(wnid)
    except (OSError, UnicodeError, csv.Error) as error:
        raise InputError(f"cannot read {path}: {error}") from error
    if not tasks:
        raise InputError(f"{path}: no classes")
    sizes = {task: len(wnids) for task, wnids in tasks.items()}
    # The tasks share one d x C matrix.
    if len(set(sizes.values())) > 1 or min(sizes.values()) < 2:
        raise InputError(
            f"{path}: tasks need the same number of classes, at least 2; got {sizes}"
        )
    return list(tasks.values())


@contextmanager
def open_images(path: Path) -> Iterator[tuple[list[str], Reader]]:
    """Yield the names of the files in a zip or folder, and a way to read one."""
    if path.is_dir():
        root = os.path.abspath(path)
        walk = os.walk(root, followlinks=True)
        names = [Path(d, f).as_posix() for d, _, files in walk for f in files]
        yield names, lambda name: Path(name).read_bytes()
        return
    try:
        archive = zipfile.ZipFile(path)
    except (OSError, zipfile.BadZipFile) as error:
        raise InputError(f"cannot read {path} as a zip or folder: {error}") from error
    with archive:
        yield archive.namelist(), archive.read


def choose_rows(names: list[str], tasks: list[list[str]], seed: int) -> list[Row]:
    """List the images of each task's classes, and hold out a tenth of each."""
    images: dict[str, list[str]] = {}
    # Sorted, so that a zip and its unpacked folder give the same rows.
    for name in sorted(names):
        path = PurePosixPath(name)
        # macOS adds a hidden "._" file for each image to the zips it makes.
        if path.match("train/*/images/[!.]*") and path.suffix.lower() == ".jpeg":
            images.setdefault(path.parts[-3], []).append(name)
    if not images:
        raise InputError("the data has no files like train/WNID/images/*.JPEG")
    if missing := [w for wnids in tasks for w in wnids if w not in images]:
        raise InputError(f"the data has no images of class {', '.join(missing)}")

    rows: list[Row] = []
    for task, wnids in enumerate(tasks):
        for label, wnid in enumerate(wnids):
            count = len(images[wnid])
            if count < 2:
                raise InputError(f"class {wnid} has one image, too few to split")
            # Seeded by class, so that its split is the same in every grouping.
            rng = np.random.default_rng([seed, *wnid.encode()])
            held_out = rng.permutation(count) < max(1, round(count / 10))
            for name, held in zip(images[wnid], held_out, strict=True):
                rows.append(Row(name, task, label, bool(held)))
    return rows


def read_image(read: Reader, name: str) -> Image.Image:
    """Decode an image as RGB; about 2% of Tiny ImageNet is grey."""
    try:
        return Image.open(io.BytesIO(read(name))).convert("RGB")
    except UnidentifiedImageError as error:
        raise InputError(f"cannot read image {name}: unknown format") from error
    except (OSError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"cannot read image {name}: {error}") from error


def load_model(name: str, weights: Path | None) -> tuple[torch.nn.Module, Transform]:
    """Return a timm model without its classifier, and its preprocessing."""
    try:
        model = timm.create_model(name, pretrained=weights is None, num_classes=0)
        if weights is not None:
            load_weights(model, weights)
    except Exception as error:  # timm, the hub and torch share no error type.
        source = f" from {weights}" if weights else ""
        raise InputError(f"cannot load model {name}{source}: {error}") from error
    transform = create_transform(**resolve_model_data_config(model))
    # torch's annotations leave out this documented form of to().
    model.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    return model.eval(), transform


def load_weights(model: torch.nn.Module, path: Path) -> None:
    """Load a checkpoint, with or without a classifier."""
    if not path.is_file():
        raise InputError("no such file")
    # timm's own loader stops matching names once the classifier is dropped,
    # so another model's file would silently give random features.
    head = getattr(model, "pretrained_cfg", {}).get("classifier") or ()
    prefixes = tuple(f"{h}." for h in ([head] if isinstance(head, str) else head))
    state = timm.models.load_state_dict(str(path))
    kept = {key: value for key, value in state.items() if not key.startswith(prefixes)}
    missing, unexpected = model.load_state_dict(kept, strict=False)
    if missing or unexpected:
        raise InputError(
            f"{len(missing)} tensors are missing and {len(unexpected)} unexpected, "
            f"such as {(missing + unexpected)[0]}"
        )


@torch.inference_mode()
def extract(
    model: torch.nn.Module,
    transform: Transform,
    read: Reader,
    names: list[str],
    batch_size: int,
) -> NDArray[np.float32]:
    """Return the pooled features of the images, one row each."""
    features: list[NDArray[np.float32]] = []
    with tqdm(total=len(names), desc="features", unit="image", mininterval=1) as bar:
        for start in range(0, len(names), batch_size):
            chunk = names[start : start + batch_size]
            batch = torch.stack([transform(read_image(read, n)) for n in chunk])
            pooled = model(batch.contiguous(memory_format=torch.channels_last))
            features.append(pooled.float().numpy().copy())
            bar.update(len(chunk))
    return np.concatenate(features)


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """Yield a file that replaces path only if the block succeeds."""
    if path.is_dir():
        raise InputError(f"cannot write {path}: it is a folder")
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
    finally:
        if os.path.exists(partial):
            partial.unlink()


def parse_args(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("data", type=Path, help="tiny-imagenet-200.zip, or the folder it unpacks to")
    add("output", type=Path, help="the .npz to write")
    add(
        "--tasks",
        type=Path,
        default=DEFAULT_TASKS,
        metavar="CSV",
        help="another grouping: a line for each class, with columns task and wnid",
    )
    add("--model", default=DEFAULT_MODEL, help="a timm model (default: %(default)s)")
    add(
        "--weights",
        type=Path,
        metavar="FILE",
        help="the model's .safetensors or .pth, instead of the Hugging Face hub's",
    )
    add("--seed", type=int, default=0, help="of the split (default: %(default)s)")
    # Small batches keep the activations in the CPU's cache.
    add("--batch-size", type=int, default=8, metavar="N", help="default: %(default)s")
    args = parser.parse_args(argv)
    if args.seed < 0:
        parser.error("--seed must not be negative")
    if args.batch_size < 1:
        parser.error("--batch-size must be at least 1")
    if args.output.suffix != ".npz":
        parser.error("the output's name must end in .npz")
    return args


def run(args: argparse.Namespace) -> None:
    tasks = read_tasks(args.tasks)
    # The output is opened and every image decoded first, so that a mistake
    # shows in seconds and not at the end of the long run.
    with open_images(args.data) as (names, read), atomic_write(args.output) as file:
        rows = choose_rows(names, tasks, args.seed)
        images = [row.image for row in rows]
        for name in tqdm(images, desc="checking", unit="image", mininterval=1):
            read_image(read, name)
        model, transform = load_model(args.model, args.weights)
        features = extract(model, transform, read, images, args.batch_size)
        np.savez(
            file,
            features=features,
            labels=np.array([row.label for row in rows], dtype=np.int64),
            task=np.array([row.task for row in rows], dtype=np.int64),
            validation=np.array([row.validation for row in rows], dtype=np.bool_),
        )
    print(
        f"wrote {args.output}: {len(rows)} rows of {features.shape[1]} features, "
        f"{len(tasks)} tasks of {len(tasks[0])} classes"
    )


def main(argv: Sequence[str] | None = None) -> int:
    try:
        run(parse_args(argv))
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
