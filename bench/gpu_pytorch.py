#!/usr/bin/env python3
"""Times a small PyTorch training loop with and without cudacheck. Needs a GPU.

Usage: bench/gpu_pytorch.py path/to/libcudacheck.so [ROUNDS]

Both processes stay alive and take turns, so that a machine whose speed drifts affects them alike.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time

STEPS = 100


def train() -> None:
    """Answers each line of input with the time of a round of steps, and its last loss."""
    import torch

    torch.manual_seed(1)
    torch.backends.cudnn.deterministic = True
    nn = torch.nn
    model = nn.Sequential(
        nn.Conv2d(3, 16, 3), nn.ReLU(), nn.Flatten(),
        nn.Linear(16 * 30 * 30, 128), nn.ReLU(), nn.Linear(128, 10),
    ).cuda()
    optimiser = torch.optim.SGD(model.parameters(), lr=0.001, momentum=0.9)
    images = torch.randn(64, 3, 32, 32).cuda()
    labels = torch.randint(10, (64,)).cuda()
    for _ in sys.stdin:
        start = time.perf_counter()
        for _ in range(STEPS):
            optimiser.zero_grad()
            loss = nn.functional.cross_entropy(model(images), labels)
            loss.backward()
            optimiser.step()
        last = loss.item()
        print(time.perf_counter() - start, last.hex(), flush=True)


class Trainer:
    def __init__(self, **environment: str) -> None:
        self.process = subprocess.Popen(
            [sys.executable, __file__, "--train"], env=os.environ | environment,
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
        )
        self.seconds: list[float] = []
        self.losses: list[str] = []

    def run_round(self) -> None:
        assert self.process.stdin and self.process.stdout
        print(file=self.process.stdin, flush=True)
        seconds, loss = self.process.stdout.readline().split()
        self.seconds.append(float(seconds))
        self.losses.append(loss)


def compare(library: str, rounds: int) -> bool:
    with tempfile.NamedTemporaryFile("r") as report:
        plain = Trainer()
        checked = Trainer(LD_PRELOAD=library, CUDACHECK_OPTIONS=f"device=gpu:json={report.name}")
        for _ in range(1 + rounds):
            plain.run_round()
            checked.run_round()
        plain.process.communicate()
        checked.process.communicate()
        findings = sum(json.loads(line)["type"] == "finding" for line in report)
    # The first round loads the kernels.
    ratios = [ours / theirs for ours, theirs in zip(checked.seconds[1:], plain.seconds[1:])]
    low, median, high = statistics.quantiles(ratios, n=4)
    print(f"first round: {plain.seconds[0]:.2f} s unchecked, {checked.seconds[0]:.2f} s checked")
    print(f"a step: {statistics.median(plain.seconds) / STEPS * 1e6:.0f} us unchecked")
    print(f"ratio: median {median:.2f}x, quartiles {low:.2f}x and {high:.2f}x")
    print(f"same losses: {plain.losses == checked.losses}; findings: {findings}")
    return plain.losses == checked.losses and findings == 0


if __name__ == "__main__":
    if sys.argv[1:] == ["--train"]:
        train()
    elif len(sys.argv) in (2, 3):
        count = int(sys.argv[2]) if sys.argv[2:] else 60
        sys.exit(not compare(os.path.abspath(sys.argv[1]), count))
    else:
        sys.exit(__doc__)
