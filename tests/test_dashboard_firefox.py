"""The page's main paths in Debian's Firefox, which Playwright cannot drive, so over WebDriver BiDi."""

import itertools
import json
import shutil
import subprocess

import pytest
from browser import SETTLED, served
from homes import wait_for
from support import query
from websockets.sync.client import connect

pytestmark = pytest.mark.slow


class Firefox:
    def __init__(self, socket):
        self.socket, self.numbers = socket, itertools.count()
        self.call("session.new", capabilities={})
        self.tab = self.call("browsingContext.create", type="tab")["context"]
        self.call(
            "browsingContext.setViewport", context=self.tab, viewport={"width": 1280, "height": 900}
        )

    def call(self, method, **params):
        self.socket.send(json.dumps({"id": next(self.numbers), "method": method, "params": params}))
        answer = json.loads(self.socket.recv(300))
        assert answer["type"] == "success", answer
        return answer["result"]

    def evaluate(self, expression):
        done = self.call(
            "script.evaluate",
            expression=f"(async () => JSON.stringify(await ({expression}) ?? null))()",
            target={"context": self.tab},
            awaitPromise=True,
        )
        assert done["type"] == "success", done
        return json.loads(done["result"]["value"])

    def open(self, url):
        self.call("browsingContext.navigate", context=self.tab, url=url, wait="complete")
        wait_for(lambda: self.evaluate("!!document.querySelector('#console')"), "the panels", 120)

    def show(self, card):
        """Gives its state."""
        self.evaluate(f"document.getElementById('{card}').scrollIntoView()")
        wait_for(lambda: self.evaluate(f"({SETTLED})()"), card, 120, 0.05)
        return self.evaluate(f"document.getElementById('{card}').dataset.state")


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("install Firefox to test the page in it")
    profile = tmp_path_factory.mktemp("firefox")
    command = [program, "--headless", "--remote-debugging-port", "0", "--profile", profile]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            record = profile / "WebDriverBiDiServer.json"
            address = json.loads(
                wait_for(lambda: record.exists() and record.read_text(), "Firefox", 120)
            )
            with connect(
                "ws://{ws_host}:{ws_port}/session".format(**address), proxy=None
            ) as socket:
                yield Firefox(socket)
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def green(green_home):
    with served(green_home.root) as url:
        yield url


@pytest.mark.parametrize(
    ("view", "where"),
    [
        ("?day_type=weekend", "isodow(pickup_at) > 5"),
        ("?page=zone&zone=74", "pickup_zone_id = 74"),
    ],
)
def test_every_chart_is_drawn_and_the_headline_is_right(firefox, green, green_home, view, where):
    firefox.open(green + view)
    cards = firefox.evaluate(
        "[...document.querySelectorAll('.card')].filter(it => it.offsetHeight).map(it => it.id)"
    )
    assert len(cards) >= 7 and {firefox.show(it) for it in cards} == {"ready"}
    shown = firefox.evaluate("+document.querySelector('.tile[data-metric=trips] data').value")
    assert [(shown,)] == query(green_home, f"select count(*) from fct_trip where {where}")


def test_a_map_saves_as_a_picture_and_the_console_reports_a_failure(firefox, green):
    firefox.open(f"{green}?map=tip_rate")
    firefox.show("zone-map")
    size = firefox.evaluate(
        """new Promise((resolve) => {
          const make = URL.createObjectURL;
          URL.createObjectURL = (it) => (it.type === "image/png" && resolve(it.size), make(it));
          HTMLAnchorElement.prototype.click = () => {};
          document.querySelector("#zone-map [aria-label^=PNG]").click();
        })"""
    )
    assert size > 100_000
    firefox.evaluate(
        """(document.querySelector("textarea").value = "select cast(borough as int) from daily",
        document.querySelector(".primary").click())"""
    )
    wait_for(
        lambda: (
            "Conversion Error" in firefox.evaluate("document.querySelector('#console').innerText")
        ),
        "the error",
        120,
    )
