import socket

import httpx
import pytest
from browser import served, serving
from support import cityflow


@pytest.fixture(scope="module")
def client(demo_home):
    with (
        served(demo_home.root) as url,
        httpx.Client(base_url=url, trust_env=False, timeout=60) as client,
    ):
        yield client


def file(home, pattern):
    path = next((home.root / "site").glob(pattern))
    return str(path.relative_to(home.root / "site")), path.read_bytes()


def test_a_range_of_a_parquet_file_comes_as_it_is(client, demo_home):
    name, content = file(demo_home, "data/daily-*.parquet")
    response = client.get(name, headers={"Range": "bytes=1000-8999"})
    assert (response.status_code, response.content) == (206, content[1000:9000])
    assert "content-encoding" not in response.headers
    assert "content-encoding" not in client.get(name).headers
    assert client.get(name, headers={"Range": f"bytes={len(content)}-"}).status_code == 416


@pytest.mark.parametrize(
    ("pattern", "kind"),
    [
        ("assets/*.wasm", "application/wasm"),
        ("assets/*worker*.js", "javascript"),
        ("data/manifest.json", "json"),
    ],
)
def test_the_rest_is_compressed_for_a_client_that_asks(client, demo_home, pattern, kind):
    name, content = file(demo_home, pattern)
    packed = client.get(name, headers={"Accept-Encoding": "gzip"})
    assert packed.content == content
    assert packed.num_bytes_downloaded < len(content) / 2
    assert kind in packed.headers["content-type"]
    plain = client.get(name, headers={"Accept-Encoding": "identity"})
    assert plain.num_bytes_downloaded == len(content)


def test_only_files_named_by_their_content_are_cached(client, demo_home):
    for name in ("", "index.html", "data/manifest.json", "report.md"):
        assert client.get(name).headers["cache-control"] == "no-cache"
    assert "immutable" in client.get(file(demo_home, "data/zones-*")[0]).headers["cache-control"]


def test_nothing_but_the_site_is_served_and_only_to_this_machine(client):
    assert client.base_url.host == "127.0.0.1"
    assert client.get("%2e%2e/release.json").status_code == 404
    assert client.get("data/").status_code == 404
    assert client.get("", headers={"Host": "elsewhere.example"}).status_code == 400


def test_a_taken_port_and_an_empty_home_are_explained(demo_home, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = cityflow("serve", "--port", port, "--home", demo_home.root, fails=True)
    assert f"Port {port} is in use" in done.stderr
    assert "has no release yet" in cityflow("serve", "--home", tmp_path, fails=True).stderr


def test_the_demo_ends_by_serving(demo_home):
    with serving("demo", "--home", demo_home.root) as url:
        assert "How New York rides" in httpx.get(url, trust_env=False, timeout=60).text
