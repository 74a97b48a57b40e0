"""Sweeps into a real `mlflow server` on PostgreSQL."""

from lab import Lab, wait_for


def test_an_outage_costs_no_result_and_holds_up_no_trial(lab, server):
    lab.uri = server.uri.replace("://", "://me:secret@")
    lab.sweep(name="outage", params={"pause": 0.05}, grid={"x": list(range(6))}, seeds=2)
    driver = lab.start("run", "s.yaml")
    wait_for(lambda: lab.calls().total() > 4)
    server.kill()
    try:
        said = lab.finish(driver).stderr  # every trial ends while the server is away
        assert "not everything has reached MLflow" in said and lab.calls().total() == 12
        waiting = "".join(path.read_text() for path in lab.out.glob("outbox/*/*.jsonl"))
        assert waiting and "secret" not in waiting + said + lab.harness("results", "outage").stderr
        driver = lab.start("run", "s.yaml", "seeds=3", "pause=0.05")
    finally:
        server.start()
    lab.finish(driver)
    assert [row["seeds"] for row in lab.results(name="outage")] == [3] * 6
    curves = lab.snapshot("outage")
    assert len(curves) == 18 and all([step for step, _ in c] == list(range(11)) for c in curves.values())
    assert "secret" not in repr(lab.runs(name="outage"))
    assert all(lab.client.list_artifacts(run.info.run_id) for run in lab.runs(name="outage"))
    assert not list(lab.out.glob("outbox/*/"))


def test_a_second_person_is_refused_and_later_reuses_the_results(tmp_path, server):
    mine, yours = Lab(tmp_path / "mine"), Lab(tmp_path / "yours")
    for lab in (mine, yours):
        lab.uri = server.uri
        lab.sweep(name="shared", params={"fault": "hang@1"}, grid={"x": [0, 1]})
    driver = mine.start("run", "s.yaml")
    wait_for(lambda: "1.0 0" in mine.calls())
    assert "is being run into this MLflow store from" in yours.run(code=2).stderr
    driver.terminate()
    mine.finish(driver, 143)
    assert "0 trials to run, 1 done already" in yours.run("x=0").stderr
