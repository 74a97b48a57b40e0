"""Both kinds of store take the same events, and MLflow's own client reads back the same runs."""

import math
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from harness import InputError
from harness.records import FORMAT, ConfigurationRecord, Point, SweepRecord, TrialRecord
from harness.tracking import encoding, reading
from harness.tracking.lease import Lease, Taken
from harness.tracking.outbox import Outbox
from harness.tracking.store import open_store, redact
from harness.tracking.uploads import Uploader
from harness.tracking.writer import Writer

PARAMS = {"text": "'; DROP TABLE runs; --\0é", "long": "x" * 9000, "lr": 1e-5, "list": [1, 2]}
PARAMS |= {f"p{number}": number for number in range(120)}
CONFIGURATION = ConfigurationRecord("c", "a label", "task", "source", PARAMS, {}, started_ms=1, changed_ms=1)
TRIAL = TrialRecord("c", 0, "first", started_ms=1)


@pytest.fixture
def setup(request, lab_of_each_store):
    lab, name = lab_of_each_store, f"it's {request.node.name}"
    outbox = Outbox(lab.out / "outbox")
    outbox.begin(SweepRecord(name, "plan", {"loss": "min"}, {}, {}, [0], "task", {"harness.versions": "v"}))
    store = open_store(lab.out, lab.uri)

    def deliver():
        writer = Writer(store, reading.Stored.read(store, store.open_experiment(name)))
        for segment in outbox.seal():
            writer.deliver(outbox, segment)
        assert Uploader(store, outbox).deliver(True, lambda: None) is None

    return lab, name, outbox, store, deliver


def test_a_batch_delivered_twice_is_stored_once_and_exactly(setup, tmp_path):
    lab, name, outbox, store, deliver = setup
    points = [Point("loss", 1 / (step + 1), step, 5) for step in range(2500)]
    outbox.append(CONFIGURATION, TRIAL, points[:2000])
    deliver()
    assert [run.info.status for run in lab.runs(name=name)] == ["RUNNING"]
    done = replace(TRIAL, outcome="finished", ended_ms=9, metrics={"loss": 0.1, "peak": math.inf})
    outbox.files("first").mkdir(parents=True)
    (outbox.files("first") / "a b.txt").write_text("kept")
    outbox.append(
        replace(CONFIGURATION, outcome="finished"), done, [*points[2000:], Point("peak", math.inf, 0, 6)]
    )
    [segment] = outbox.seal()
    shutil.copy(segment, tmp_path / "copy")
    deliver()
    shutil.copy(tmp_path / "copy", segment)
    deliver()

    [run], [parent] = lab.runs(name=name), lab.runs("configuration", name)
    assert (
        lab.curve(run)
        == store.curves([run.info.run_id], "loss")[run.info.run_id]
        == [p[2:0:-1] for p in points]
    )
    assert (run.info.status, run.info.end_time, run.info.run_name) == ("FINISHED", 9, "a label seed=0")
    assert run.data.metrics["loss"] == 1 / 2500 and math.isnan(run.data.metrics["peak"])
    assert (
        run.data.tags["mlflow.parentRunId"] == parent.info.run_id and parent.data.metrics["param.lr"] == 1e-5
    )
    assert len(run.data.params) == len(PARAMS) + 1 and run.data.params["text"] == "'; DROP TABLE runs; --é"
    assert (store.files(run.info.run_id, tmp_path) / "a b.txt").read_text() == "kept"
    stored = reading.read_store(store, name)
    assert stored.trials == {"c/0": done} and stored.configurations["c"].params == PARAMS


def test_a_new_attempt_replaces_an_unfinished_one_but_never_a_result(setup):
    lab, name, outbox, store, deliver = setup
    for attempt, outcome in [("first", "failed"), ("second", "finished"), ("third", "interrupted")]:
        outbox.append(CONFIGURATION, replace(TRIAL, attempt=attempt, outcome=outcome, ended_ms=2))
        deliver()
    assert reading.read_store(store, name).trials["c/0"].attempt == "second"
    lab.client.delete_experiment(store.experiments(name)[0].id)
    deliver()
    assert [run.info.status for run in lab.runs(name=name)] == ["FINISHED"]


def test_a_lease_has_one_holder(setup):
    _, name, _, store, _ = setup
    experiment = store.open_experiment(name).id
    mine, yours = Lease(store, name, Path("mine"), "1"), Lease(store, name, Path("yours"), "2")
    mine.take(experiment)
    with pytest.raises(Taken, match="mine"):
        yours.take(experiment)
    mine.release(experiment)
    yours.take(experiment)


def test_a_later_format_is_refused_not_misread():
    [(key, value)] = encoding.to_tags(TRIAL).items()
    with pytest.raises(InputError, match=f"format {FORMAT + 1}"):
        encoding.from_tags(TrialRecord, {key: value.replace(f'"format":{FORMAT}', f'"format":{FORMAT + 1}')})


@pytest.mark.parametrize(
    "uri", ["https://me:secret@host/a", "https://me:p@ss/secret@host/a", "https://host/a?token=secret"]
)
def test_credentials_are_cut_from_uris(uri):
    assert redact(f"no answer from {uri} today") == "no answer from https://host/a today"


def test_every_page_of_mlflows_replies_is_read(lab):
    from harness.tracking.server import ServerStore

    store = open_store(lab.out, None)
    experiment = store.open_experiment("many").id
    with store.transaction(experiment):
        for seed in range(2100):
            run = encoding.trial_run(replace(TRIAL, seed=seed), replace(CONFIGURATION, params={}), [])
            store.create_run(experiment, run, {})
    paged = ServerStore(f"sqlite:///{lab.out}/mlflow.db").runs(experiment, "trial")
    assert len(paged) == 2100 and paged == store.runs(experiment, "trial")
