#!/usr/bin/env python3
"""Runs random programs under the checker, and compares its findings with the oracle's races."""
import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Sequence

SKIPPED = 77
SECONDS_FOR_A_SEED = 120
Json = dict[str, Any]
Work = tuple[int, ...]  # a site, and which of its runs


@dataclass
class Outcome:
    steps: list[str] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    complaints: list[str] = field(default_factory=list)
    report: str = ""

    def complain(self, kind: str, text: str) -> None:
        self.counts[kind] += 1
        self.complaints.append(f"{kind}: {text}")


def build(nvcc: str, device: str, program: Path) -> None:
    """Site in executor.cu needs -O1, which makes no tail calls, and no -g."""
    here = Path(__file__).parent
    sources = [*here.glob("*.cpp"), *here.glob("*.cu")]
    changed = max(path.stat().st_mtime for path in [*sources, *here.glob("*.h")])
    if program.exists() and program.stat().st_mtime > changed:
        return
    runtime = "shared" if device == "fake-gpu" else "static"
    subprocess.run([nvcc, "-std=c++17", "-O1", f"-cudart={runtime}", *sources, "-o", program],
                   check=True)


def site_of(frame: Json) -> int:
    match = re.search(r"Site<(\d+)>", frame.get("function", ""))
    return int(match[1]) if match else -1


def name_work(records: list[Json]) -> dict[int, Work]:
    """Gives the oracle's name for each of the timeline's numbers."""
    names: dict[int, Work] = {}
    runs: Counter[int] = Counter()
    for record in records:
        if record["type"] == "event" and "work" in record:
            site = site_of(record.get("place", {}))
            names[record["work"]] = (site, runs[site])
            runs[site] += 1
    return names


def matching_races(finding: Json, names: dict[int, Work], races: list[Json]) -> list[Json]:
    races = [race for race in races if race["check"] == finding["check"]]
    if finding["check"] == "stream-race":
        pair = {names.get(work) for work in finding.get("work", [])}
        return [race for race in races if {tuple(race["earlier"]), tuple(race["later"])} == pair]
    sites = [site_of(frame) for stack in finding["stacks"][:1] for frame in stack["frames"]]
    return [race for race in races if race["later"][0] in sites]


def is_due(race: Json, found: list[Json]) -> bool:
    """An earlier finding may stand for a race on its buffer, at its place, or for lack of the same
    wait. After a missing-sync, the checker may take the work as done."""
    return race["promised"] and not any(
        other["step"] < race["step"]
        and (other["buffer"] == race["buffer"] or other["check"] == "missing-sync"
             or other["later"][0] == race["later"][0]
             or (other["earlier"], other["stream"]) == (race["earlier"], race["stream"]))
        for other in found)


def judge(verdict: Json, records: list[Json], must_find: bool, outcome: Outcome) -> None:
    races = verdict["races"]
    names = name_work(records)
    found: list[Json] = []
    for finding in (record for record in records if record["type"] == "finding"):
        outcome.counts["findings"] += 1
        matches = matching_races(finding, names, races)
        found += matches
        if not matches:
            pair = [names.get(work) for work in finding.get("work", [])]
            outcome.complain("false alarms", f"{finding['check']} {pair}: {finding['message']}")
    # A further race at a reported place is only counted, but has consequences like any other.
    found = [race for race in races if any(
        other["later"][0] == race["later"][0] and other["step"] <= race["step"] for other in found)]
    due = {race["step"]: race for race in races if is_due(race, found)}
    for step, race in due.items():
        outcome.counts[f"{race['check']} due"] += 1
        if any(other["step"] == step for other in found):
            outcome.counts[f"{race['check']} found"] += 1
        elif must_find:
            outcome.complain("misses", json.dumps(race))
    outcome.counts.update({"racing programs": int(bool(races)), "racing pairs": len(races),
                           "ordered conflicts": verdict["ordered_conflicts"],
                           "concurrent pairs": verdict["concurrent_pairs"]})


def run(options: argparse.Namespace, seed: int, left_out: Sequence[int] = ()) -> Outcome:
    outcome = Outcome()
    with tempfile.NamedTemporaryFile("r", suffix=".jsonl") as lines:
        device = "cpu" if options.device == "cpu" else "gpu"
        environment = dict(
            os.environ, LD_PRELOAD=str(options.library.resolve()),
            CUDACHECK_OPTIONS=f"device={device}:timeline=1:json={lines.name}:{options.options}")
        if options.device == "fake-gpu":
            environment["LD_LIBRARY_PATH"] = str(options.library.resolve().parent / "fake_gpu")
        try:
            process = subprocess.run([options.program.resolve(), str(seed), *map(str, left_out)],
                                     env=environment, capture_output=True, text=True,
                                     timeout=SECONDS_FOR_A_SEED)
        except subprocess.TimeoutExpired:
            outcome.complain("broken runs", "it did not end")
            return outcome
        records = [json.loads(line) for line in lines]
    outcome.report = process.stderr
    if process.returncode not in (0, 1) or not any(record.get("complete") for record in records):
        outcome.complain("broken runs", f"status {process.returncode}: {process.stderr[-600:]}")
        return outcome
    verdict = json.loads(process.stdout)
    outcome.steps = verdict["steps"]
    judge(verdict, records, options.device == "cpu", outcome)
    return outcome


def shrink(options: argparse.Namespace, seed: int, outcome: Outcome) -> None:
    """Leaves out each step that the first kind of complaint does not need, and shows the rest."""
    kind = outcome.complaints[0].split(":")[0]
    left_out: list[int] = []
    for step in reversed(range(len(outcome.steps))):
        trial = run(options, seed, [*left_out, step])
        if trial.counts[kind]:
            left_out.append(step)
            outcome = trial
    print(f"shrunk: {options.program} {seed}", *left_out)
    print(*outcome.steps, *outcome.complaints, outcome.report, sep="\n")


def has_gpu() -> bool:
    return Path("/dev/nvidiactl").exists() or Path("/dev/dxg").exists()


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--library", type=Path, required=True, help="libcudacheck.so")
    parser.add_argument("--program", type=Path, required=True, help="the compiled generator")
    parser.add_argument("--nvcc", help="build the program with this, if it is missing or old")
    parser.add_argument("--device", choices=["cpu", "fake-gpu", "gpu"], default="cpu")
    parser.add_argument("--seeds", type=int, nargs=2, default=[0, 99], metavar=("FIRST", "LAST"))
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--options", default="", help="more of CUDACHECK_OPTIONS")
    parser.add_argument("--shrink", action="store_true", help="shorten each program that fails")
    return parser.parse_args()


def main() -> int:
    options = parse_arguments()
    if options.device == "gpu" and not has_gpu():
        print("skipped: there is no GPU")
        return SKIPPED
    if options.nvcc:
        build(options.nvcc, options.device, options.program)
    seeds = range(options.seeds[0], options.seeds[1] + 1)
    counts: Counter[str] = Counter()
    with ThreadPoolExecutor(options.jobs) as pool:
        for seed, outcome in zip(seeds, pool.map(lambda seed: run(options, seed), seeds)):
            counts.update(outcome.counts)
            for complaint in outcome.complaints:
                print(f"seed {seed}: {complaint}", flush=True)
            if outcome.complaints and options.shrink:
                shrink(options, seed, outcome)
    failures = ["misses"] * (options.device == "cpu") + ["false alarms", "broken runs"]
    print(f"{options.device}: {len(seeds)} programs")
    for name in ["concurrent pairs", "ordered conflicts", "racing programs", "racing pairs",
                 "findings", *failures]:
        print(f"  {name}: {counts[name]}")
    for check in ["stream-race", "missing-sync"]:
        found, due = counts[f"{check} found"], counts[f"{check} due"]
        print(f"  {check}: found {found} of {due}" + (f" ({found / due:.1%})" if due else ""))
    return int(any(counts[name] for name in failures))


if __name__ == "__main__":
    sys.exit(main())
