import json
import re
import socket

import pytest
from playwright.sync_api import expect

from dashboards.ui import prepare_views
from shelf import Shelf, around, noise_levels, row


@pytest.fixture(scope="module")
def links(swept):
    """By the view's key, with the sweep's name in front for all but the first."""
    shelf = Shelf(swept)
    shelf.put("noisy", noise_levels())
    scores = {("even", 1): 20, ("even", 2): 18, ("sharp", 1): 25, ("sharp", 2): 5}
    pools = [row({"x": x, "alpha": alpha}, around(v), pool_size=2) for (x, alpha), v in scores.items()]
    shelf.put("pooled", pools, conditions=["alpha"], pool=["alpha"])
    server, found, sweep = swept.start("ui", "s", "noisy", "pooled", "--by", "db", "--port", 0), {}, ""
    while "pooled nodes" not in found:
        line = server.stdout.readline()
        assert line, server.stderr.read()
        if key := re.search(r"viewStateShareKey=([\w-]+)", line):
            found[f"{sweep} {key[1]}".removeprefix("s ")] = line.split()[-1]
        elif not line.startswith(" "):
            sweep = line.strip()
    yield found
    server.terminate()
    server.communicate()


@pytest.fixture
def page(browser):
    expect.set_options(timeout=90_000)
    page, outside = browser.new_page(viewport={"width": 1900, "height": 1300}), []
    page.on(
        "request", lambda r: r.url.startswith(("http://127.0.0.1", "data:", "blob:")) or outside.append(r.url)
    )
    yield page
    page.close()
    assert not outside


def test_the_printed_links_open_views_with_their_charts_drawn(links, page):
    page.goto(links["overview"])
    expect(page.locator(".js-plotly-plot .barlayer .point").nth(5)).to_be_attached()
    expect(page.locator(".js-plotly-plot .scatterlayer .point").nth(5)).to_be_attached()
    expect(page.locator('.ag-row[row-index="0"]').filter(has_text="x=1e-05")).to_have_count(1)
    expect(page.locator('.ag-row[row-index="5"]').filter(has_text="x=10")).to_have_count(1)

    page.goto(links["curves"])
    expect(page.locator(".js-plotly-plot .scatterlayer .js-fill").nth(5)).to_be_attached()

    page.goto(links["pictures"])
    page.wait_for_function(
        "[...document.images].filter(image => image.naturalWidth === 4).length >= 3", timeout=90_000
    )

    page.goto(links["nodes"])
    expect(page.locator(".js-plotly-plot .barlayer .point").first).to_be_attached()

    page.goto(links["seeds"])
    expect(page.locator('.ag-row[row-index="0"]').filter(has_text="x=1e-05")).to_have_count(1)
    expect(page.locator('.ag-row[row-index="2"]').filter(has_text="seed=")).to_have_count(1)


def test_each_condition_and_each_pool_has_its_own_ranking(links, page):
    page.goto(links["noisy overview"])
    expect(page.locator('.ag-row[row-index="0"]').filter(has_text="db=0 network=unet lr=1")).to_have_count(1)
    expect(page.locator(".ag-row").filter(has_text="db=0")).to_have_count(4)
    expect(page.locator(".ag-row").filter(has_text="db=10")).to_have_count(0)

    page.goto(links["pooled overview"])
    expect(page.locator('.ag-row[row-index="0"]').filter(has_text="1 best: x=even")).to_have_count(1)
    expect(page.locator(".js-plotly-plot .barlayer .point").nth(1)).to_be_attached()
    page.goto(links["noisy seeds-2"])
    expect(page.locator(".ag-row").filter(has_text="worse").first).to_be_attached()


def test_views_are_replaced_when_the_conditions_change(shelf):
    shelf.put("s", noise_levels())
    client = shelf.lab.client

    def winners(*by):
        prepare_views(["s"], by, shelf.out, None, "http://127.0.0.1")
        experiment = client.get_experiment_by_name("s")
        found = []
        for key in sorted(key for key in experiment.tags if "overview" in key):
            state = json.loads(json.loads(experiment.tags[key])["state"])
            order = [f"{state['orderByKey']} {'ASC' if state['orderByAsc'] else 'DESC'}"]
            runs = client.search_runs([experiment.experiment_id], state["searchFilter"], order_by=order)
            assert [run.data.tags["harness.verdict"] for run in runs].count("best") == 1
            found.append((runs[0].info.run_name, len(runs)))
        return found

    assert len(winners("db,lr")) == 4
    assert winners("db") == [("db=0 network=unet lr=1", 4), ("db=10 network=wide lr=1", 4)]
    assert winners() == [("db=10 network=wide lr=1", 8)]


def test_a_busy_port_is_named(swept):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert (
            f"port {port} can't be used: address already in use"
            in swept.harness("ui", "--port", port, code=2).stderr
        )
