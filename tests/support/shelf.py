"""Sweeps with chosen results, written through the real outbox into a real store, without running a trial."""

import csv
import itertools
import math
from dataclasses import asdict, replace
from statistics import fmean

import numpy as np
from PIL import Image

from dashboards.tables.printing import render
from harness import Metric
from harness.records import ConfigurationRecord, Point, SweepRecord, TrialRecord, outcome_of, text
from harness.results.overview import Results
from harness.results.raced import concluded
from harness.results.rows import json_rows
from harness.task.definition import MEASURED
from harness.task.identity import digest
from harness.tracking.outbox import Outbox
from harness.tracking.reading import outbox_folder
from harness.tracking.tracker import deliver_leftovers

METRICS = {"psnr": Metric("max", "dB"), "loss": Metric("min"), "tiny": Metric("min", scale=1e6), **MEASURED}
STEPS = 4


def row(params, psnr=None, **fields):
    """`psnr` has a value for each seed, or for each a list with one for each case.

    The value "failed" or "pruned" is that outcome.
    Other metrics go by their names, and the rest are fields of the configuration's record.
    """
    metrics = {name: fields.pop(name) for name in METRICS if name in fields}
    return params, ({"psnr": psnr} if psnr else {}) | metrics, fields


def around(mean, seeds=3, spread=0.01):
    """Values with exactly this mean, whose noise is their own."""
    noise = np.random.default_rng(int(abs(mean) * 1000)).normal(0, spread, seeds)
    return (mean + noise - noise.mean()).tolist()


def quality(db, network, lr):
    """More signal is worth more than any choice. The best network depends on it."""
    return 20 + db + (network == "wide") * (3 if db else -3) + (lr == 1)


def noise_levels():
    grid = itertools.product([0, 10], ["unet", "wide"], [0.1, 1])
    return [row(dict(zip(["db", "network", "lr"], v, strict=True)), around(quality(*v))) for v in grid]


def large_search(seeds=3):
    """At each of two noise levels, 110 rates. The highest diverge, and others fail or are pruned."""
    rng, rows = np.random.default_rng(0), []
    for db, step in itertools.product([0, 10], range(110)):
        psnr = (20 + db - abs(step - 40 - db) / 5 + rng.normal(0, 0.3, 5))[:seeds].tolist()
        times = {"tiny": [1e-7 * (step + 1)] * seeds, "runtime_s": [1 + step / 10] * seeds}
        if step % 20 == 7 or step < 4 or step > 105:
            psnr = ["failed" if step % 20 == 7 else "pruned" if step < 4 else math.nan] * seeds
        rows.append(row({"db": db, "lr": float(f"{10 ** (step / 22 - 5):.4g}")}, psnr, **times))
    return rows


class Shelf:
    def __init__(self, lab):
        self.lab, self.out = lab, lab.out
        self._attempts = itertools.count()

    def put(self, name, rows, objectives=("psnr",), source="a" * 16, pictures=False, deliver=True, **fields):
        """`fields` are those of the sweep's record."""
        swept = fields.pop("swept", None) or dict.fromkeys(key for params, _, _ in rows for key in params)
        levels = {k: [*dict.fromkeys(p[k] for p, _, _ in rows if isinstance(p.get(k), str))] for k in swept}
        seeds = max(len(values) for _, metrics, own in rows for values in metrics.values())
        declared = {name: asdict(metric) for name, metric in METRICS.items()}
        goals = {name: METRICS[name].best for name in objectives}
        sweep = SweepRecord(name, "plan", goals, declared, levels, list(range(seeds)), "./t.py:t", {}, True)
        sweep = replace(sweep, **{"setup": "cpu=1 gpu=0 on Abacus", **fields})
        outbox = Outbox(outbox_folder(self.out, self.lab.uri, name))
        outbox.begin(sweep)
        for params, metrics, own in rows:
            self._configuration(outbox, sweep, source, params, metrics, own, pictures)
        outbox.seal()
        if deliver:
            deliver_leftovers(self.out, self.lab.uri, name)

    def _configuration(self, outbox, sweep, source, params, metrics, own, pictures):
        label = " ".join(f"{name}={text(params[name])}" for name in sweep.levels if name in params)
        identity = digest([params, own.get("inputs")])
        key = digest([identity, source, own.get("plugins"), own.get("own_seeds"), sweep.setup])
        record = ConfigurationRecord(key, label, sweep.task, source, params, params, sweep.plan)
        record = replace(record, identity=identity, setup=sweep.setup, changed_ms=1, **own)
        trials, seeds = [], sweep.seeds_of(record)
        for seed, values in zip(seeds, zip(*metrics.values(), strict=True), strict=False):
            trial = TrialRecord(key, seed, f"attempt{next(self._attempts)}", 1, 2)
            trial.resources, _, trial.hardware = sweep.setup.partition(" on ")
            if values[0] == "failed":
                error = f'Traceback:\n  File "t.py", line 3, in t\nValueError: no luck with {label}\n'
                trial = replace(trial, outcome="failed", error=error)
            elif values[0] == "pruned":
                trial = replace(trial, outcome="pruned", rungs=[(5, 0.0)], stopped=True)
            else:
                returned = dict(zip(metrics, values, strict=True))
                self._fill(trial, outbox.files(trial.attempt), returned, pictures)
                trial.outcome = outcome_of(trial.metrics, sweep.objectives)
            trials.append(trial)
        record = concluded(record, trials, len(seeds))  # one with fewer values was raced out
        for trial in trials:
            steps = [(name, step) for name, last in trial.curves.items() for step in range(last + 1)]
            points = [Point(name, trial.metrics[name] * (step + 1) / STEPS, step, 1) for name, step in steps]
            outbox.append(record, trial, points or [Point(*metric, 0, 1) for metric in trial.metrics.items()])

    def _fill(self, trial, folder, values, pictures):
        by_case = {name: cases for name, cases in values.items() if isinstance(cases, list)}
        trial.metrics = {"runtime_s": 1.0} | values | {name: fmean(cases) for name, cases in by_case.items()}
        if by_case:
            folder.mkdir(parents=True)
            with (folder / "per_image.csv").open("w", newline="") as file:
                lines = ([f"{case}.png", *v] for case, v in enumerate(zip(*by_case.values(), strict=True)))
                csv.writer(file).writerows([["image", *by_case], *lines])
        if pictures and math.isfinite(psnr := trial.metrics["psnr"]):
            trial.pictures, trial.curves = ["picture"], {"psnr": STEPS - 1}
            own = [folder / "cases" / f"{case}.png" for case in range(len(by_case.get("psnr", [])))]
            for place in [folder, *own]:
                place.mkdir(parents=True, exist_ok=True)
                Image.new("L", (256, 256), round(psnr * 4) % 256).save(place / "picture.png")

    def read(self, *names, by=(), every=False):
        return Results.read(names, self.out, self.lab.uri, every, by)

    def rows(self, *names, **options):
        return json_rows(self.read(*names, **options))

    def printed(self, *names, form="table", paper=None, by=(), every=False, **layout):
        return render(self.read(*names, by=by, every=every), form, layout, paper)
