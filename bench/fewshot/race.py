"""Train examples/fewshot and the same model in PyTorch for one time each, and compare their episodes and errors.

    python bench/fewshot/race.py OMNIGLOT_FOLDER [--seconds 150] [--dtypes float64 float32]

Both use every core that the command is given: `taskset -c 0,1` gives it two.
"""

import argparse
import json
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor, nn

WAYS, QUERIES, DRAWINGS, RUNS = 20, 2, 20, 20
FILTERS, RIDGE, SHARPNESS, RATE = 32, 1.0, 30.0, 2e-3

Pixels = NDArray[np.float64]


@dataclass
class Outcome:
    episodes: int
    seconds: float
    test_error: float

    @property
    def milliseconds(self) -> float:
        """The time of one episode."""
        return 1e3 * self.seconds / self.episodes


def ink(archive: ZipFile, name: str) -> Pixels:
    image = Image.open(archive.open(name)).convert("L").resize((28, 28), Image.Resampling.BOX)
    return 1 - np.asarray(image, dtype=np.float64) / 255


def background(folder: Path) -> Pixels:
    """Shape (classes, drawings, 1, 28, 28). Each quarter turn and mirror image of a character is a class of its own."""
    classes: dict[str, dict[str, Pixels]] = {}
    for path in sorted(folder.glob("images_background*.zip")):
        with ZipFile(path) as archive:
            for name in archive.namelist():
                if name.endswith(".png"):
                    _, alphabet, character, drawing = name.split("/")
                    classes.setdefault(alphabet + character, {})[drawing] = ink(archive, name)
    plain = np.array([list(drawings.values()) for drawings in classes.values()])
    turned = np.concatenate([np.rot90(plain, k, axes=(2, 3)) for k in range(4)])
    return np.concatenate([turned, turned[..., ::-1]])[:, :, None]


def block(channels: int, pool: bool) -> nn.Sequential:
    layers = [nn.Conv2d(channels, FILTERS, 3, padding=1), nn.GroupNorm(1, FILTERS), nn.ReLU()]
    return nn.Sequential(*layers, nn.MaxPool2d(2) if pool else nn.Identity())


def logits(network: nn.Module, images: Tensor) -> Tensor:
    """The first WAYS images are one of each class, and the rest are queries. The ridge head is in closed form."""
    features = nn.functional.normalize(network(images))
    support, queries = features[:WAYS], features[WAYS:]
    head: Tensor = support.T @ torch.linalg.inv(support @ support.T + RIDGE * torch.eye(WAYS))
    return SHARPNESS * queries @ head


def one_shot_error(network: nn.Module, folder: Path) -> float:
    wrong = 0
    with ZipFile(folder / "all_runs.zip") as archive, torch.no_grad():
        for run in range(1, RUNS + 1):
            pairs = [line.split() for line in archive.read(f"run{run:02}/class_labels.txt").decode().splitlines()]
            pixels = np.array([ink(archive, pair[side]) for side in (1, 0) for pair in pairs])
            images = torch.tensor(pixels[:, None], dtype=torch.get_default_dtype())
            wrong += int((logits(network, images).argmax(1) != torch.arange(WAYS)).sum())
    return wrong / (RUNS * WAYS)


def run_peer(folder: Path, seconds: float, dtype: torch.dtype) -> Outcome:
    torch.set_default_dtype(dtype)
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    blocks = block(1, True), block(FILTERS, True), block(FILTERS, True), block(FILTERS, False)
    network = nn.Sequential(*blocks, nn.Flatten())
    data, optimiser = torch.tensor(background(folder), dtype=dtype), torch.optim.Adam(network.parameters(), RATE)
    episodes, began = 0, time.perf_counter()
    while (spent := time.perf_counter() - began) < seconds:
        optimiser.param_groups[0]["lr"] = RATE * min(1, 2 - 2 * spent / seconds)
        drawings = np.array([rng.choice(DRAWINGS, 1 + QUERIES, replace=False) for _ in range(WAYS)]).T
        images = data[rng.choice(len(data), WAYS, replace=False)[None], drawings].flatten(0, 1)
        optimiser.zero_grad()
        loss = nn.functional.cross_entropy(logits(network, images), torch.arange(WAYS).repeat(QUERIES))
        torch.autograd.backward(loss)
        optimiser.step()
        episodes += 1
    return Outcome(episodes, spent, one_shot_error(network, folder))


def run_example(folder: Path, seconds: float) -> Outcome:
    command = ["go", "run", "./examples/fewshot", "-json", "-data", str(folder.resolve()), "-time", f"{seconds}s"]
    printed = json.loads(subprocess.check_output(command, cwd=Path(__file__).resolve().parents[2]))
    return Outcome(printed["episodes"], printed["seconds"], printed["final"]["test_error"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="holds all_runs.zip and images_background*.zip")
    parser.add_argument("--seconds", type=float, default=150, help="how long each trains")
    parser.add_argument("--dtypes", nargs="+", choices=["float64", "float32"], default=["float64"], help="PyTorch's")
    options = parser.parse_args()

    ours = run_example(options.folder, options.seconds)

    def show(name: str, outcome: Outcome) -> None:
        cells = f"{outcome.episodes} | {outcome.milliseconds:.1f} | {ours.milliseconds / outcome.milliseconds:.2f}"
        print(f"| {name} | {cells} | {outcome.test_error:.1%} |", flush=True)

    print("| | Episodes | ms each | csbo's time over it | Wrong |\n|---|---|---|---|---|")
    show("csbo", ours)
    for dtype in options.dtypes:
        show(f"PyTorch, {dtype}", run_peer(options.folder, options.seconds, getattr(torch, dtype)))


if __name__ == "__main__":
    main()
