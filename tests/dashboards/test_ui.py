import socket

import pytest
from playwright.sync_api import expect


@pytest.fixture(scope="module")
def links(swept):
    server = swept.start("ui", "s", "--port", 0)
    assert server.stdout.readline() == "s\n"
    found = [server.stdout.readline().split()[-1] for _ in range(5)]
    yield dict(zip(["overview", "seeds", "curves", "pictures", "nodes"], found, strict=True))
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


def test_a_busy_port_is_named(swept):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert (
            f"port {port} can't be used: address already in use"
            in swept.harness("ui", "--port", port, code=2).stderr
        )
