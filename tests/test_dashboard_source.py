"""What can be checked of the page without opening it: its build's gate, and its colours."""

import itertools
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[1]


def test_the_build_fails_if_the_page_works_out_a_metric(tmp_path):
    web = tmp_path / "web"
    shutil.copytree(ROOT / "web", web, ignore=shutil.ignore_patterns("node_modules"))
    (web / "node_modules").symlink_to(ROOT / "web" / "node_modules")
    (tmp_path / "metrics").symlink_to(ROOT / "metrics")
    planted = [
        "const a = `select SUM(coalesce(fare_usd, 0)) as x`;",
        "const b = row.tip_usd / row.total;",
        "const c = 60 * row.paid_seconds;",
        "const d = `select * from daily`;",
        "const e = sum(rows, (it) => it.trips);",
        "const f = { sql: `select 1`, caveats: [] };",
    ]
    (web / "src" / "panels" / "own.ts").write_text("\n".join(planted))
    done = subprocess.run(["npm", "run", "build"], cwd=web, capture_output=True, text=True)
    assert done.returncode != 0
    assert set(re.findall(r"(\S+\.ts):(\d+) (?:adds|divides|reads|goes)", done.stderr)) == {
        ("panels/own.ts", str(line + 1)) for line in range(len(planted))
    }
    assert not (tmp_path / "cityflow_assets").exists()


# Machado, Oliveira and Fernandes (2009), at full severity, on linear RGB.
VISION = {
    "typical": np.eye(3),
    "protanopia": [
        [0.152286, 1.052583, -0.204868],
        [0.114503, 0.786281, 0.099216],
        [-0.003882, -0.048116, 1.051998],
    ],
    "deuteranopia": [
        [0.367322, 0.860646, -0.227968],
        [0.280085, 0.672501, 0.047413],
        [-0.011820, 0.042940, 0.968881],
    ],
    "tritanopia": [
        [1.255528, -0.076749, -0.178779],
        [-0.078411, 0.930809, 0.147602],
        [0.004733, 0.691367, 0.303900],
    ],
}
XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])
SERVICES = ["yellow", "green", "fhv", "fhvhv", "citibike"]
SERIES = [f"series-{index}" for index in range(7)]


@pytest.fixture(params=["light", "dark"])
def theme(request):
    """Each colour of the theme, in linear RGB."""
    css = (ROOT / "web" / "src" / "style" / "theme.css").read_text()
    colours = {}
    for name, *pair in re.findall(r"--([\w-]+): light-dark\(#(\w+), #(\w+)\)", css):
        rgb = np.array(list(bytes.fromhex(pair[request.param == "dark"]))) / 255
        colours[name] = np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
    return colours


def contrast(one, other):
    darker, lighter = sorted(XYZ[1] @ it + 0.05 for it in (one, other))
    return lighter / darker


def lab(rgb, vision):
    xyz = XYZ @ np.clip(VISION[vision] @ rgb, 0, 1) / XYZ.sum(axis=1)
    x, y, z = np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116)
    return np.array([116 * y - 16, 500 * (x - y), 200 * (y - z)])


def test_text_and_marks_have_the_contrast_that_wcag_asks(theme):
    text = [*itertools.product(["ink", "muted", "accent", "good"], ["paper", "wash"])]
    text += [("ink", "warning"), ("ink", "ramp-3"), ("paper", "ramp-4")]
    assert [pair for pair in text if contrast(*map(theme.get, pair)) < 4.5] == []
    assert [it for it in SERVICES + SERIES if contrast(theme[it], theme["paper"]) < 3] == []


@pytest.mark.parametrize("vision", VISION)
def test_colours_stay_apart_for_colour_blind_readers(theme, vision):
    seen = {name: lab(rgb, vision) for name, rgb in theme.items()}
    pairs = [*itertools.combinations(SERVICES, 2), *itertools.combinations(SERIES, 2)]
    apart = {(a, b): round(np.linalg.norm(seen[a] - seen[b])) for a, b in pairs}
    assert {pair: distance for pair, distance in apart.items() if distance < 12} == {}
    from_paper = [abs(seen[f"ramp-{step}"][0] - seen["paper"][0]) for step in range(7)]
    assert min(np.diff(from_paper)) > 6
