"""One small search of each shipped task, in trial-seconds: with the defaults, and with TPE on every seed."""

import json

import harness
from rig import fresh_lab

SEARCHES = {
    "phase_retrieval": {
        "params": {
            "method": "dnn_hio",
            "split": "train",
            "size": 48,
            "limit": 2,
            "m": 4,
            "n": 100,
            "rounds": 10,
        },
        "search": {"t": {"low": 1, "high": 20, "log": True}, "relaxation": {"low": 0.5, "high": 4}},
        "objective": "psnr",
    },
    "thz_dop": {
        "params": {"method": "adamw", "size": 24, "psnr_db": -10, "iterations": 150, "init": "random"},
        "search": {
            "lr": {"low": 1e-3, "high": 1, "log": True},
            "tv": {"low": 0.01, "high": 100, "log": True},
        },
        "objective": "rmse_amplitude",
    },
}
WAYS = {
    "TPE on every seed": ["budget=20", "sampler=tpe", "prune=none"],
    "as many proposals": ["budget=20"],
    "half the trials": ["stop.trials=50"],
}

for task, keys in SEARCHES.items():
    for way, overrides in WAYS.items():
        with fresh_lab() as lab:
            (lab.folder / "s.yaml").write_text(json.dumps({"task": task, "seeds": 5, **keys}))
            lab.run(*overrides)
            trials, winner = harness.trials("s", out=lab.out), lab.results()[0]
        print(
            f"{task:16} {way:18} {len(trials):3} trials {trials['runtime_s'].sum():6.1f} s  "
            f"{keys['objective']} {winner['metrics'][keys['objective']]['mean']:.4g}"
        )
