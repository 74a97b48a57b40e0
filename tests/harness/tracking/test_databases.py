"""SQLite databases that are the user's own, damaged, or of another MLflow version."""

import os
import re
import shutil
import sqlite3
import urllib.request
from contextlib import closing

import pytest

from harness.tracking import schema
from harness.tracking.store import Unusable, open_store
from lab import contents, wait_for
from services import free_port


def execute(file, sql):
    with closing(sqlite3.connect(file)) as db, db:
        return db.execute(sql).fetchall()


def test_the_users_own_runs_and_experiments_stay_as_they_are(lab):
    database = shutil.move(lab.out / "mlflow.db", lab.folder)
    lab.uri = f"sqlite:///{database}"
    client = lab.client
    experiment = client.create_experiment("s", (lab.folder / "elsewhere" / "artifacts" / "1").as_uri())
    kept, deleted = (client.create_run(experiment).info.run_id for _ in range(2))
    client.log_text(kept, "precious", "model.txt")
    client.delete_run(deleted)
    client.delete_experiment(client.create_experiment("discarded"))

    def theirs():
        runs = [client.get_run(run).to_dictionary() for run in (kept, deleted)]
        experiments = [client.get_experiment_by_name(name) for name in ("s", "discarded")]
        places = [(found.artifact_location, found.lifecycle_stage) for found in experiments]
        return runs, places, contents(lab.folder / "elsewhere")

    before = theirs()
    lab.sweep()
    lab.run()
    lab.harness("report", "s")
    assert "that the harness didn't make" in lab.run("name=discarded", code=2).stderr
    assert theirs() == before and "picture.png" in lab.files(lab.runs()[0])


def damage(file, kind):
    if kind == "cut":
        os.truncate(file, file.stat().st_size // 2)
    elif kind in ("", "some text"):
        file.write_text(kind * 1000)
    else:
        [(page,)] = execute(file, f"SELECT rootpage FROM sqlite_master WHERE name = '{kind}'")
        [(size,)] = execute(file, "PRAGMA page_size")
        with file.open("r+b") as opened:
            opened.seek((page - 1) * size)
            opened.write(bytes(size))


@pytest.mark.parametrize("kind", ["", "some text", "cut", "runs", "tags"])
def test_a_damaged_database_gives_one_line_and_keeps_the_outbox(old_lab, kind):
    damage(old_lab.out / "mlflow.db", kind)
    waiting = contents(old_lab.out / "outbox")
    commands = [
        ["results", "s"],
        ["run", "s.yaml"],
        ["report", "s"],
        ["nightly", "suite.yaml"],
        ["ui", "--port=0"],
    ]
    for command in commands if kind == "tags" else commands[:2]:
        [line] = old_lab.harness(*command, code=2).stderr.splitlines()
        assert line.startswith("error: ") and "mlflow.db is damaged" in line
    assert waiting.items() <= contents(old_lab.out / "outbox").items()


def test_damage_that_shows_only_on_writing_loses_no_result(lab):
    sound = (lab.out / "mlflow.db").read_bytes()
    damage(lab.out / "mlflow.db", "metrics")
    lab.sweep()
    said = lab.run(code=3).stderr
    assert "is damaged" in said.splitlines()[-1] and "Traceback" not in said
    (lab.out / "mlflow.db").write_bytes(sound)
    assert "0 trials to run" in lab.run().stderr and len(lab.snapshot()) == 1


def test_nothing_is_written_to_a_schema_that_is_unknown(old_lab):
    execute(file := old_lab.out / "mlflow.db", "UPDATE alembic_version SET version_num = 'from_later'")
    before = file.read_bytes()
    assert "schema version 'from_later'" in old_lab.run(code=2).stderr
    assert len(old_lab.results()) == 4 and file.read_bytes() == before


@pytest.mark.parametrize("change", ["RENAME COLUMN is_nan TO missing", "ADD COLUMN owner TEXT NOT NULL"])
def test_an_untested_schema_is_written_only_while_its_columns_fit(lab, monkeypatch, change):
    monkeypatch.setattr(schema, "TESTED", set())
    open_store(lab.out, None).open_experiment("fits")
    execute(lab.out / "mlflow.db", f"ALTER TABLE metrics {change}")
    with pytest.raises(Unusable, match="table 'metrics' this release can't write"):
        open_store(lab.out, None).open_experiment("does not")
    assert {experiment.name for experiment in open_store(lab.out, None).experiments()} == {"Default", "fits"}


@pytest.mark.slow
def test_an_output_folder_opens_after_mlflow_is_upgraded(old_lab):
    from alembic import command
    from mlflow.store.db.utils import _get_alembic_config

    file, port = old_lab.out / "mlflow.db", free_port()
    command.downgrade(_get_alembic_config(f"sqlite:///{file}"), "-1")
    older = execute(file, "SELECT * FROM alembic_version")
    assert len(old_lab.results()) == 4 and not list(old_lab.out.glob("outbox/*/"))

    other = shutil.copy(file, old_lab.folder)
    said = old_lab.finish(
        old_lab.start("ui", "--port", 0, "--tracking-uri", f"sqlite:///{other}"), 2, 60
    ).stderr
    assert "mlflow db upgrade" in said and execute(other, "SELECT * FROM alembic_version") == older

    ui = old_lab.start("ui", "--port", port, "--no-token")
    try:
        wait_for(lambda: "Ctrl-C" in ui.stderr.readline() or ui.poll() is not None)
        address = f"http://127.0.0.1:{port}/api/2.0/mlflow/experiments/get-by-name?experiment_name=s"
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address) as reply:
            assert re.search(rb'"name":\s*"s"', reply.read())
    finally:
        ui.terminate()
        ui.communicate()
    assert execute(file, "SELECT * FROM alembic_version") != older and len(old_lab.snapshot()) == 8
