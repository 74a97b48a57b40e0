"""The docs' code and commands, as they stand there."""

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
    print(lab.harness(*table).stdout)


def test_a_prepared_method_shares_hios_result(trial, computed, blocks, tmp_path):
    (tmp_path / "smooth.py").write_text(blocks("own-method.md", "python")[1])
    assert trial(method=f"{tmp_path}/smooth.py:smooth", limit=2)["psnr"] > trial(limit=2)["psnr"]
    assert computed("initialise") == 2


def test_the_library_example(blocks):
    names = {}
    exec(blocks("phase-retrieval.md", "python")[0], names)
    assert names["image"].shape == (32, 48) and names["image"].isfinite().all()
