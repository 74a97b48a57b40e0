"""The docs' code and commands, as they stand there."""

import re
import shlex

SMALL = ["size=32", "limit=1", "steps=50", "m=2", "n=10", "rounds=2", "effort=0.02"]


def test_a_users_method_joins_the_table_and_an_edit_reruns_it_alone(lab, blocks):
    code, sweep = blocks("own-method.md", "python")[0], blocks("own-method.md", "yaml")[0]
    commands = [shlex.split(line)[1:] for line in blocks("own-method.md", "sh")[0].splitlines()]
    assert len(code.splitlines()) <= 20
    (lab.folder / "mine.py").write_text(code)
    (lab.folder / "raar.yaml").write_text(sweep)
    tune, baselines, table = commands
    lab.harness(*tune, *SMALL[:3])
    lab.harness(*baselines, *SMALL[:2], *SMALL[3:])
    latex = lab.harness(*table).stdout
    cells = re.findall(r"^(\d) & (\w+) & \D*([\d.]+)", latex, re.MULTILINE)
    methods = ("hio", "dir", "best", "raar")
    assert sorted(cell[:2] for cell in cells) == sorted((a, method) for a in "234" for method in methods)

    def trials(name):
        return [(run.data.params, run.data.metrics["psnr"]) for run in lab.runs(name=name)]

    tuning = [(given["beta"], psnr) for given, psnr in trials("raar") if given["split"] == "train"]
    beta = max(dict(tuning), key=lambda beta: sum(psnr for other, psnr in tuning if other == beta))
    reported = [(given, psnr) for given, psnr in trials("raar") if given["split"] == "test"]
    assert {given["beta"] for given, _ in reported} == {beta}
    assert {(given["alpha"][0], "raar", f"{psnr:.2f}") for given, psnr in reported} < set(cells)

    def computed_anew(name):
        chosen = ["method=hio,dir,./mine.py:raar", "alpha=2", f"raar.beta={beta}"]
        lab.harness("run", "phase_retrieval", f"name={name}", *chosen, *SMALL[:-1])
        runs = lab.runs(name=name)
        assert len(runs) == 3
        return [run.data.params["method"] for run in runs if "harness.reused_from" not in run.data.tags]

    assert computed_anew("before") == []
    (lab.folder / "mine.py").write_text(code.replace("fitted[:h, :w]", "fitted[:h, :w].clamp(min=0)"))
    assert computed_anew("after") == ["raar"]


def test_a_prepared_method_shares_hios_result(trial, computed, blocks, tmp_path):
    (tmp_path / "smooth.py").write_text(blocks("own-method.md", "python")[1])
    assert trial(method=f"{tmp_path}/smooth.py:smooth", limit=2)["psnr"] > trial(limit=2)["psnr"]
    assert computed("initialise") == 2


def test_the_library_example(blocks):
    names = {}
    exec(blocks("phase-retrieval.md", "python")[0], names)
    assert names["image"].shape == (32, 48) and names["image"].isfinite().all()
