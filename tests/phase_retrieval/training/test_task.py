"""The task `phase_retrieval_training`."""

import pytest

from harness.task.definition import conditions_of
from phase_retrieval.training.task import NetworkTraining

TASK = "phase_retrieval_training"


@pytest.mark.parametrize(
    ("role", "method", "network"),
    [
        ("dnn1", "dnn1", "unet"),
        ("dnn2", "dir", "unet"),
        ("denoiser", "prdeep", "unet"),
        ("prior", "best", "resunet"),
    ],
)
def test_it_trains_what_the_method_would(role, method, network, trial, folder):
    common = {"train_images": folder("a.png", "b.png", "c.png"), "limit": 1}
    alone, within = trial(TASK, role=role, network=network, **common), trial(method=method, **common)
    assert alone["val_psnr"] == within[f"{role}/val_psnr"]
    assert trial(method=method, limit=1, weights=alone.files / "weights")["psnr"] == within["psnr"]


def test_seeds_share_their_pairs_but_not_their_weights(trial, computed, folder):
    photos = folder("a.png", "b.png", "c.png", "d.png")
    first, second = (trial(TASK, seed, train_images=photos, images=photos, limit=1) for seed in (0, 1))
    assert first["val_psnr"] != second["val_psnr"]
    assert computed("hio_pair") == 3


def test_what_changes_the_validation_is_a_condition():
    conditions = set(conditions_of(NetworkTraining))
    assert {"role", "size", "train_images", "train_alpha", "validation"} <= conditions
    assert not {"network", "lr", "epochs", "optimiser"} & conditions


def test_a_sweep_prunes_a_users_network_and_its_winner_reconstructs(lab, blocks, trial):
    (lab.folder / "mine.py").write_text(blocks("phase-retrieval-training.md", "python")[0])
    small = ["size=32", "epochs=6", "crops=1", "train_m=1", "train_n=5"]
    sweep = ["network=./mine.py:net", "depth=1", "lr=1e-3,1e-4,1e-6,1e-7", "prune=asha"]
    lab.harness("run", "pr-training", *small, *sweep)
    runs = lab.runs(name="pr-training")
    epochs = {(run.data.tags["harness.outcome"], len(lab.curve(run, "val_psnr"))) for run in runs}
    assert epochs == {("pruned", 5), ("finished", 6)}

    winner = max(runs, key=lambda run: lab.curve(run, "val_psnr")[-1])
    weights = lab.client.download_artifacts(winner.info.run_id, "weights")
    common = {"method": "dnn1", "network": f"{lab.folder}/mine.py:net", "depth": 1}
    expected = trial(**common, lr=1e-3, epochs=6)["psnr"]
    assert trial(**common, weights=weights)["psnr"] == pytest.approx(expected, abs=1e-3)
