import math
import re
import socket
import urllib.error
import urllib.request
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from lab import Lab, wait_for
from shelf import Shelf, large_search


def link_of(line):
    key = re.search(r"viewStateShareKey=([\w-]+)", line)
    return {key[1]: line.split()[-1]} if key else {}


@contextmanager
def serving(lab):
    """The links by their keys. The server must print nothing more."""
    server, links = lab.start("ui", "s", "--port", 0), {}
    try:
        while "nodes" not in links:
            line = server.stdout.readline()
            assert line, server.stderr.read()
            links |= link_of(line)
        yield links
    finally:
        server.terminate()
        said = server.communicate()[1]
    assert said.split("\n")[:-1] in (["Ctrl-C stops the UI."], ["Ctrl-C stops the UI.", "Interrupted."])


@pytest.fixture(scope="module")
def large(tmp_path_factory, empty_database):
    shelf = Shelf(Lab(tmp_path_factory.mktemp("large"), empty_database))
    shelf.put("s", large_search(), conditions=["db"], pictures=True)
    with serving(shelf.lab) as links:
        yield shelf, links


@pytest.fixture
def page(browser):
    expect.set_options(timeout=90_000)
    page, outside = browser.new_page(viewport={"width": 1700, "height": 1100}), []
    page.set_default_timeout(90_000)
    page.on(
        "request", lambda r: r.url.startswith(("http://127.0.0.1", "data:", "blob:")) or outside.append(r.url)
    )
    yield page
    page.close()
    assert not outside


def status_of(address, **headers):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with opener.open(urllib.request.Request(address, headers=headers)) as reply:
            return reply.status, reply.headers.get("set-cookie", "").partition(";")[0]
    except urllib.error.HTTPError as refusal:
        return refusal.code, ""


def test_only_the_printed_token_gives_access(large):
    start, token = re.match(r"(.*)/\?token=([\w-]+)#", large[1]["overview"]).groups()
    api = f"{start}/api/2.0/mlflow/experiments/get-by-name?experiment_name=s"
    code, cookie = status_of(f"{start}/?token={token}")
    assert (
        code == status_of(api, Cookie=cookie)[0] == status_of(api, Authorization=f"Bearer {token}")[0] == 200
    )
    assert (
        status_of(api)[0] == status_of(f"{start}/?token=wrong")[0] == status_of(f"{start}/?token=")[0] == 403
    )
    assert status_of(api, Cookie=cookie, Origin="http://127.0.0.1:1")[0] == 403
    assert status_of(f"{start}/ajax-api/3.0/mlflow/assistant/config", Cookie=cookie)[0] == 404


def test_a_busy_port_is_named(lab):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        said = lab.harness("ui", "--port", port, code=2).stderr
        assert f"port {port} can't be used: address already in use" in said


def drawn(page, part="y"):
    """The numbers of each line or bar in the view's first chart."""
    chart = page.locator(".js-plotly-plot").first
    expect(chart.locator(".trace").first).to_be_attached()
    return chart.evaluate(f"chart => chart.data.map(trace => Array.from(trace.{part}))")


def bars(page):
    """From the top down."""
    [lengths] = drawn(page, "x")
    return [
        length for length in reversed(lengths) if isinstance(length, int | float) and not math.isnan(length)
    ]


def ends(page):
    """Of ten curves, the highest first. The UI draws each twice, once to be smoothed."""
    expect(page.locator(".js-plotly-plot").first.locator(".js-line")).to_have_count(20)
    return sorted({curve[-1] for curve in drawn(page)}, reverse=True)


def check_ranking(page, link, best):
    """The first line of the table against `harness results`."""
    page.goto(link)
    first = page.locator('.ag-row[row-index="0"]')
    expect(first.filter(has_text=f"lr={best['params']['lr']}")).to_have_count(1)
    shown = first.locator('[col-id*="harness.score"]').inner_text()
    expected = [best["metrics"]["psnr"]["mean"], best["interval"]["low"], best["interval"]["high"]]
    assert list(map(float, re.findall(r"[\d.]+", shown))) == pytest.approx(expected, abs=0.06)
    expect(first.locator('[col-id*="harness.verdict"]')).to_have_text("best")


@pytest.mark.slow
def test_the_numbers_on_screen_are_those_of_the_ranking(large, page):
    shelf, links = large
    rows = shelf.lab.results()
    means = [r["metrics"]["psnr"]["mean"] for r in rows[110:] if r["rank"]]
    check_ranking(page, links["seeds-2"], rows[110])
    expect(page.locator('.ag-row[row-index="3"]').filter(has_text="seed=2")).to_have_count(1)
    expect(page.get_by_text("Welcome to MLflow Assistant")).to_have_count(0)

    page.goto(links["overview-2"])
    assert bars(page) == pytest.approx(means)

    page.goto(links["curves-2"])
    assert ends(page) == pytest.approx(means[:10])

    page.goto(links["pictures-2"])
    page.wait_for_function(
        "[...document.images].filter(i => i.naturalWidth === 256 && i.width > 150).length >= 10"
    )

    page.goto(links["failures"])
    expect(page.locator('.ag-row[row-index="0"]').filter(has_text="ValueError: no luck")).to_have_count(1)

    page.goto(links["nodes"])
    times = [r["metrics"]["runtime_s"]["mean"] for r in rows if r["rank"]]
    assert bars(page) == [pytest.approx(sum(times) / len(times))]


@pytest.mark.slow
def test_the_links_follow_a_sweep_that_is_extended_and_running(lab, page):
    lab.sweep("walk", params={"steps": 9}, grid={"x": [50, 60]})
    lab.run()
    with serving(lab) as links:
        (hold := lab.folder / "hold").touch()
        running = lab.start("run", "s.yaml", "x=-9,1,50", "resources.cpu=1")
        try:
            wait_for(lambda: [r["status"] for r in lab.results()] == ["finished"] * 2 + ["running"], pause=2)
            page.goto(links["live"])
            expect(page.locator(".ag-row").filter(has_text="x=1 seed=0")).to_have_count(1)
            wait_for(
                lambda: any(
                    run.data.tags.get("harness.view.overview") == "0002" for run in lab.runs("configuration")
                ),
                pause=1,
            )
            page.goto(links["overview"])
            means = [r["metrics"]["loss"]["mean"] for r in lab.results()[:2]]
            assert bars(page) == pytest.approx(means)
        finally:
            hold.unlink()
            lab.finish(running)


def test_a_shared_server_shows_the_same_numbers(lab, server, page):
    lab.uri = server.uri
    Shelf(lab).put("shared views", large_search()[35:47], conditions=["db"], pictures=True)
    links = {}
    for line in lab.harness("ui", "shared views").stdout.splitlines():
        links |= link_of(line)
    rows = lab.results(name="shared views")
    check_ranking(page, links["seeds"], rows[0])
    page.goto(links["curves"])
    assert ends(page) == pytest.approx([r["metrics"]["psnr"]["mean"] for r in rows[:10]])
