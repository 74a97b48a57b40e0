"""A trial's own MLflow calls land in its run, wherever they are addressed."""

import pytest

CALLS = """
import mlflow
from pathlib import Path

def work(x, uri):
    mlflow.set_tracking_uri(uri)
    mlflow.set_experiment("mine")
    with mlflow.start_run(run_name="my name"):
        mlflow.log_params({"width": 8, "x": "theirs"})
        mlflow.set_tags({"note": "hello", "harness.level": "mine"})
        for step in range(4):
            print(f"epoch {step} loss={x + 1 / (step + 3):.2f}")
            mlflow.log_metric("loss", x + 1 / (step + 3), step=10 * step, synchronous=step < 2)
            with mlflow.start_run(nested=True):
                mlflow.log_metric("stepless", step)
        Path("notes.txt").write_text(str(x))
        mlflow.log_artifact("notes.txt")
        mlflow.log_dict({}, "deep/config.json")
    return x + 1 / 6
"""
TASK = """
from toys import Bowl, toy
@toy
def task(params: Bowl, ctx):
    return {"loss": work(params.x, params.label)}
"""


@pytest.mark.parametrize("kind", ["task", pytest.param("command", marks=pytest.mark.slow)])
def test_in_a_sweep(lab, kind):
    head = "task: task.py" if kind == "task" else "command: python train.py {x} {label}\nmetrics: {loss: min}"
    grid = "grid: [{x: 1, label: 'sqlite:///mlflow.db'}, {x: 2, label: 'file:./mlruns'}, {x: 3, label: ''}]"
    script = f"{CALLS}import sys\nwork(int(sys.argv[1]), sys.argv[2])"
    lab.write({"task.py": CALLS + TASK, "train.py": script, "s.yaml": f"{head}\n{grid}"})
    before = set(lab.folder.iterdir())
    lab.run()
    runs = lab.runs()
    assert set(lab.folder.iterdir()) == before and len(runs) == 3
    assert {experiment.name for experiment in lab.client.search_experiments()} == {"Default", "s"}
    for run in runs:
        x = float(run.data.params["x"])
        assert lab.curve(run) == [(10 * step, x + 1 / (step + 3)) for step in range(4)]
        assert lab.curve(run, "stepless") == [(step, step) for step in range(4)]
        assert (run.data.params["width"], run.data.tags["note"]) == ("8", "hello")
        assert lab.files(run).keys() == {"notes.txt", "deep/config.json", "output.log"}
        assert float(lab.files(run)["notes.txt"]) == x


@pytest.mark.slow
def test_autologging_and_a_logged_model_without_a_server(trials, lab):
    import mlflow.sklearn

    import services

    script = f"""
        import mlflow
        from sklearn.linear_model import LinearRegression
        mlflow.set_tracking_uri("http://127.0.0.1:{services.free_port()}")
        mlflow.sklearn.autolog()
        LinearRegression().fit([[0], [1], [2]], [0, 2, 4])
        for epoch in (1, 2):
            print(f"epoch {{epoch}} loss={{1 / epoch}}")
    """
    lab.write({"train.py": script})
    trial = trials("python train.py")()
    assert trial.curve() == [(1, 1), (2, 0.5)], trial.error
    assert trial.metrics["training_score"] == 1 and trial.logged_params["fit_intercept"] == "True"
    assert b"WARNING mlflow.utils.autologging_utils" not in trial.files["output.log"]
    assert mlflow.sklearn.load_model(str(trial.folder / "model")).predict([[3]]) == pytest.approx(6)
