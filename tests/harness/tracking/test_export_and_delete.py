"""`harness export` and `harness delete`, checked through MLflow's own client."""

import gzip
import pickle
import shutil
import zipfile

import joblib
import numpy as np
import pytest
import safetensors.numpy
from typer.testing import CliRunner

import harness
from harness.cli.app import app
from harness.tracking.locks import sweep_lock
from harness.tracking.pickled import is_pickled
from harness.tracking.reading import outbox_folder
from harness.tracking.tracker import Tracker
from lab import Lab, contents
from shelf import Shelf, row

ROWS = [row({"weight": weight}, [[weight, weight + 1], [weight, weight + 3]]) for weight in (1, 2)]


def command(lab, *arguments, answer=""):
    where = ["--out", str(lab.out), *(["--tracking-uri", lab.uri] if lab.uri else [])]
    return CliRunner().invoke(app, [*map(str, arguments), *where], input=answer, catch_exceptions=False)


def everything(lab, name):
    runs = [*lab.runs("configuration", name), *lab.runs("trial", name)]
    return {
        run.info.run_id: (
            (run.info.run_name, run.info.status, run.info.start_time, run.info.end_time),
            (run.data.params, run.data.tags, run.data.metrics),
            lab.curve(run, "psnr"),
            lab.files(run),
        )
        for run in runs
    }


def test_an_export_is_that_sweep_alone_and_whole_without_pickles(lab_of_each_store, tmp_path):
    lab, colleague = lab_of_each_store, Lab(tmp_path / "colleague")
    Shelf(lab).put("private", ROWS, pictures=True)
    Shelf(lab).put("public", ROWS, pictures=True)
    original = everything(lab, "public")
    (weights := tmp_path / "model.pt").write_bytes(pickle.dumps({"weight": 1}))
    lab.client.log_artifact(lab.runs(name="public")[0].info.run_id, str(weights))

    said = command(lab, "export", "public", "--to", tmp_path / "sent").stderr
    assert "Exported 4 trials" in said and "1 pickled files (model.pt) are left out" in said
    shutil.move(tmp_path / "sent", colleague.out)
    assert sorted(path.name for path in colleague.out.iterdir()) == ["artifacts", "mlflow.db"]
    assert not any(b"private" in content for content in contents(colleague.out).values())
    ours = harness.results("public", out=lab.out, tracking_uri=lab.uri)
    assert harness.results("public", out=colleague.out).equals(ours)
    with Tracker(colleague.out, None, "public"):  # as a run does, it has MLflow follow the move
        assert everything(colleague, "public") == original

    with pytest.raises(harness.InputError, match="new or an empty folder"):
        command(lab, "export", "public", "--to", colleague.out)
    with pytest.raises(harness.InputError, match="unknown sweep"):
        command(lab, "export", "pubic", "--to", tmp_path / "sent")
    assert not (tmp_path / "sent").exists()


def test_pickles_are_known_by_their_content(tmp_path):
    objects, numbers = np.array([{}], dtype=object), np.arange(3)
    (pickled := tmp_path / "pickled").mkdir()
    for protocol in range(6):
        (pickled / f"{protocol}.{'pkl' if protocol < 2 else 'bin'}").write_bytes(pickle.dumps({}, protocol))
    for compression in ("zlib", "gzip", "bz2", "xz"):
        joblib.dump(numbers, pickled / compression, compress=(compression, 3))
    with zipfile.ZipFile(pickled / "last.ckpt", "w") as archive:  # torch.save's layout
        archive.writestr("last/data.pkl", pickle.dumps({}))
    np.save(pickled / "objects.npy", objects)
    np.savez_compressed(pickled / "objects.npz", numbers, objects)
    assert all(map(is_pickled, pickled.iterdir()))

    (plain := tmp_path / "plain").mkdir()
    np.save(plain / "numbers.npy", numbers)
    np.savez(plain / "numbers.npz", numbers)
    for length in range(560, 600, 8):  # one header has 640 bytes, which are written as a pickle starts
        safetensors.numpy.save_file({"w" * length: numbers}, plain / f"{length}.safetensors")
    others = {"empty": b"", "log.gz": gzip.compress(b"loss"), "cut.zip": b"PK\x03\x04", "x.txt": b"x^2"}
    for name, content in others.items():
        (plain / name).write_bytes(content)
    assert any(file.read_bytes().startswith(b"\x80\x02") for file in plain.iterdir())
    assert not any(map(is_pickled, plain.iterdir()))


def test_deleting_asks_and_removes_that_sweep_alone(lab_of_each_store):
    lab = lab_of_each_store
    for name in ("kept", "doomed"):
        Shelf(lab).put(name, ROWS, pictures=True)
        (work := lab.out / "work" / outbox_folder(lab.out, lab.uri, name).name).mkdir(parents=True)
    before = {name: everything(lab, name) for name in ("kept", "doomed")}
    folders = harness.trials("doomed", out=lab.out, tracking_uri=lab.uri, download=True)["files"]
    for answer in ("", "n\n", "\n"):
        with pytest.raises(harness.InputError, match="nothing was deleted"):
            command(lab, "delete", "doomed", answer=answer)
    with sweep_lock(lab.out, lab.uri, "doomed"), pytest.raises(harness.InputError, match="is running"):
        command(lab, "delete", "doomed", "--yes")
    assert everything(lab, "doomed") == before["doomed"]

    assert "Delete 'doomed' (4 trials" in command(lab, "delete", "doomed", answer="y\n").stderr
    assert lab.client.get_experiment_by_name("doomed") is None
    assert not any(folder.exists() for folder in [work, *folders]) and len(list(work.parent.iterdir())) == 1
    assert everything(lab, "kept") == before["kept"]
    Shelf(lab).put("doomed", ROWS[:1])
    assert len(lab.runs(name="doomed")) == 2


def test_deleting_leaves_what_the_harness_did_not_make(lab_of_each_store):
    lab = lab_of_each_store
    Shelf(lab).put("mixed", ROWS, pictures=True)
    experiment = lab.client.get_experiment_by_name("mixed").experiment_id
    own = lab.client.create_run(experiment).info.run_id
    lab.client.log_text(own, "mine", "notes.txt")
    lab.client.set_experiment_tag(experiment, "owner", "me")
    assert "its experiment stays" in command(lab, "delete", "mixed", "-y").stderr
    [run] = lab.client.search_runs([experiment])
    assert (run.info.run_id, lab.files(run)) == (own, {"notes.txt": b"mine"})
    assert lab.client.get_experiment(experiment).tags == {"owner": "me"}
    with pytest.raises(harness.InputError, match="unknown sweep 'mixed'"):
        command(lab, "delete", "mixed", "-y")


def test_a_sweep_that_a_colleague_is_running_is_shown_and_left_alone(lab, tmp_path):
    lab.uri = f"sqlite:///{shutil.move(lab.out / 'mlflow.db', tmp_path)}"
    Shelf(lab).put("theirs", ROWS, provenance={"mlflow.user": "someone else"})
    assert "theirs" not in command(lab, "status").stdout
    with Tracker(tmp_path / "elsewhere", lab.uri, "theirs"):
        listed = command(lab, "status", "--everyone").stdout.splitlines()[2]
        assert listed.split()[:4] == ["theirs", "running", "4", "finished"] and listed.endswith("elsewhere")
        for arguments in (["delete", "-y"], ["cancel"], ["export", "--to", tmp_path / "copy"]):
            with pytest.raises(harness.InputError, match=r"is running from .*elsewhere"):
                command(lab, *arguments, "theirs")
    assert command(lab, "status", "theirs").stdout.startswith("theirs: finished\ntrials: 4 finished")
    with pytest.raises(harness.InputError, match="isn't running"):
        command(lab, "cancel", "theirs")


def test_a_sweep_of_release_0_2_is_exported_with_what_waits_in_its_outbox(old_lab, tmp_path):
    command(old_lab, "export", "s", "--to", tmp_path / "sent")
    originals = harness.trials("s", out=old_lab.out)["files"]
    command(old_lab, "delete", "s", "--yes")
    trials = harness.trials("s", out=tmp_path / "sent")
    notes = [(folder / "note.txt").read_text() for folder in trials["files"]]
    assert notes == [f"{x}.0 {seed}" for x in range(1, 5) for seed in range(2)]
    assert not any(folder.exists() for folder in originals)
