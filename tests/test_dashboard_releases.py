"""The site of a small home with awkward contents, and what a second release keeps of it."""

import json
import shutil

import httpx
import pytest
from browser import TALL, served, show, states, tile, visit
from support import cityflow, query

from cityflow_assets.core.sql_text import read_parquet
from cityflow_assets.defs.assembly import build_definitions
from cityflow_assets.home.paths import Home
from cityflow_assets.publish.site import read_index

pytestmark = pytest.mark.slow

MARKUP = "=<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    """A home with one good month and one that failed, its source, and the file that mends it."""
    root = tmp_path_factory.mktemp("private-folder")
    source = root / "source"
    cityflow(
        "generate", source, "--months", "2024-12..2025-01", "--services", "green", "--scale", 0.2
    )
    lookup = next(source.rglob("taxi_zone_lookup.csv"))
    lookup.write_text(lookup.read_text().replace('"Schematic Manhattan', f'"{MARKUP}'))
    later = next(source.rglob("green*2025-01*"))
    good = later.read_bytes()
    later.write_bytes(good[:1000])
    cityflow("build", "--source", source, "--home", root / "home", fails=True)
    return Home.at(root / "home"), later, good


def test_one_month_a_failure_and_markup_in_names(browser, folders):
    home = folders[0]
    with served(home.root) as url, visit(browser, url, height=TALL) as page:
        assert "failed" not in states(page).values()
        assert "Green taxi Jan 2025" in page.inner_text(".notice.failed")
        assert "Jan 2025" in page.inner_text("#freshness .bad >> nth=-1")
        assert "two months or more" in page.inner_text("#indexed-volume")
        assert "no change on the year" in page.inner_text("#headline")
        assert not any(word in page.inner_text("main") for word in ("NaN", "undefined"))
        assert MARKUP in page.inner_text("#filters [name=zone]")
        assert page.locator("img").count() == 0
        with page.expect_download() as saved:
            page.locator("#zone-map").get_by_role("button", name="CSV:").click()
        text = saved.value.path().read_text()
        assert text.count(f",'{MARKUP}") == text.count(MARKUP) > 0

        assert "failed for 1 file" in page.inner_text("#trust .answer")
        page.goto(f"{url}?from=2024-11&to=2024-12")
        page.wait_for_selector("#trust .answer[data-state=ready]")
        assert "failed" not in page.inner_text("#trust .answer")
        page.goto(f"{url}?from=2030-01&to=2030-02")
        page.wait_for_selector("#console")
        show(page, "headline")
        assert "failed" not in states(page).values()
        assert page.inner_text("#daily-trips .message") == "No trips match these filters."


def test_the_site_names_no_folder_of_the_users(folders):
    home = folders[0]
    data = home.root / "site" / "data"
    everything = [(data / "manifest.json").read_text()]
    everything += [str(query(home, f"from {read_parquet(it)}")) for it in read_index(data).values()]
    assert "private-folder" not in "".join(everything)


def test_the_lineage_is_dagsters_graph(folders):
    home = folders[0]
    graph = build_definitions(home).resolve_asset_graph()
    files = read_index(home.root / "site" / "data")["lineage"]
    published = set(query(home, f"select asset, parent from {read_parquet(files)}"))
    [release] = [key for key in graph.get_all_asset_keys() if key.path == ["release"]]
    keys = {release} | graph.get_ancestor_asset_keys(release)
    edges = {
        (key.to_user_string(), parent and parent.to_user_string())
        for key in keys
        for parent in graph.get(key).parent_keys or [None]
    }
    assert len(edges) > 50
    assert edges <= published
    assert {asset for asset, _ in published} <= {
        it.to_user_string() for it in graph.get_all_asset_keys()
    }


def test_a_new_year_keeps_the_old_ones_files_and_an_open_page_works_on(browser, folders, tmp_path):
    home = Home.at(shutil.copytree(folders[0].root, tmp_path / "home", symlinks=True))
    _, later, good = folders
    data = home.root / "site" / "data"
    before = read_index(data)
    [(trips,)] = query(folders[0], "select count(*) from fct_trip where pickup_zone_id = 74")
    # One of the files that could be kept is damaged, and must be written again.
    before["routes"][0].write_bytes(b"PAR1")
    with served(home.root) as url, visit(browser, url) as page:
        later.write_bytes(good)
        cityflow("build", "--home", home.root)
        after = read_index(data)
        assert not before["daily"][0].exists()
        page.select_option("[name=zone]", "74")
        show(page, "headline")
        assert tile(page, "trips") == trips > 0
        manifest = httpx.get(f"{url}data/manifest.json", trust_env=False).json()
    assert manifest == json.loads((data / "manifest.json").read_text())
    assert manifest["failed"] == []
    assert after["flows"][0] == before["flows"][0]
    assert len(after["flows"]) == 2
    cityflow("verify", "--home", home.root)
