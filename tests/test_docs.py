"""The claims gate: figures quoted from data are derived again, and the docs' commands are run.

A figure is followed by its query in a comment. A paragraph about real or synthetic data may have no
other figure, unless it names the script that measures them: `<!-- benchmarks/speed.py -->`.
"""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from generate import generate
from homes import run

from cityflow_assets.cli import cityflow
from cityflow_assets.warehouse.reading import open_warehouse

ROOT = Path(__file__).parents[1]
PAGES = {
    str(it.relative_to(ROOT)): it.read_text()
    for it in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
}

CLAIM = re.compile(r"([-+]?\$?\d[\d,.-]*%?)<!--\s+(select .*?)\s+-->", re.DOTALL)
FIGURE = re.compile(r"\d%|\d,\d{3}|\d\.\d")


def as_quoted(value, quoted):
    """A value with the sign, grouping, decimals and unit of the quoted figure."""
    if not hasattr(value, "real"):
        return str(value)
    decimals = len(quoted.rstrip("%").partition(".")[2])
    text = format(
        value, f"{'+' * quoted.startswith('+')},.{decimals}{'%' if '%' in quoted else 'f'}"
    )
    return "$" * quoted.startswith("$") + text


def false_claims(text, warehouses):
    # A table belongs to the paragraph that introduces it.
    for paragraph in re.split(r"\n\n+(?!\|)", re.sub(r"```.*?```", "", text, flags=re.DOTALL)):
        if "| Setting |" in paragraph:
            continue
        kinds = re.findall(r"\b(real|synthetic)\b", paragraph.lower())
        for quoted, sql in CLAIM.findall(paragraph):
            if not kinds:
                yield f"{quoted} is not said to be real or synthetic"
            elif (
                found := as_quoted(warehouses[kinds[0]].execute(sql).fetchall()[0][0], quoted)
            ) != quoted:
                yield f"{quoted} is now {found}"
        script = re.search(r"<!-- ([\w/]+\.py) -->", paragraph)
        rest = re.sub(r"`.*?`|<!--.*?-->", "", CLAIM.sub("", paragraph))
        if kinds and not (script and (ROOT / script[1]).exists()) and (bare := FIGURE.search(rest)):
            yield f"'{rest[max(bare.start() - 30, 0) : bare.end() + 20]}' has no query"


@pytest.fixture(scope="module")
def warehouses(green_home, demo_home):
    with open_warehouse(green_home) as (real, _), open_warehouse(demo_home) as (synthetic, _):
        yield {"real": real, "synthetic": synthetic}


def test_every_quoted_figure_holds(warehouses):
    wrong = [
        f"{name}: {it}" for name, text in PAGES.items() for it in false_claims(text, warehouses)
    ]
    assert not wrong, "\n".join(wrong)


def test_the_gate_catches_any_altered_digit_and_a_figure_with_no_query(warehouses):
    claims = list(CLAIM.finditer(readme := PAGES["README.md"]))
    assert len(claims) >= 3
    for claim in claims:
        at = claim.start() + len(claim[1].rstrip("%")) - 1
        altered = readme[:at] + str((int(readme[at]) + 1) % 10) + readme[at + 1 :]
        assert len(list(false_claims(altered, warehouses))) == 1
    assert list(false_claims("Real riders tip 19.4%.", warehouses))


def cookbook_answers():
    """Each command of the cookbook, with the output that it shows."""
    return re.findall(
        r"```console\n\$ cityflow (.*?)\n(?!  \w)(.*?)```", PAGES["docs/cookbook.md"], re.DOTALL
    )


def test_the_cookbook_shows_what_its_commands_print(green_home, real_data, monkeypatch):
    monkeypatch.chdir(real_data)
    assert len(cookbook_answers()) == 10
    for command, shown in cookbook_answers():
        assert run(*shlex.split(command), "--home", green_home.root).stdout == shown, command


def test_what_is_generated_from_metrics_yml_is_current(tmp_path):
    def contents(root):
        paths = [root / "docs" / "metrics.md", *root.glob("cityflow_dbt/models/rollups/*")]
        return {it.name: it.read_text() for it in paths}

    generate(tmp_path)
    assert contents(ROOT) == contents(tmp_path), "Run make generated."


def test_links_resolve_and_every_command_is_listed():
    for name, text in PAGES.items():
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", text):
            assert ((ROOT / name).parent / target).exists(), f"{name} links to {target}"
    assert [it for it in cityflow.commands if f"`{it}`" not in PAGES["docs/cli.md"]] == []


def test_the_examples_of_the_command_pages_run_as_written(green_home, tmp_path, monkeypatch):
    pytest.importorskip("pysail")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CITYFLOW_HOME", str(green_home.root))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
    text = "\n".join(
        PAGES[f"docs/{it}.md"] for it in ("cli", "data", "metrics", "synthetic", "releases")
    )
    text += (
        "```sh\n" + re.findall(r"```sh\n(cityflow metric.*?```)", PAGES["README.md"], re.DOTALL)[0]
    )
    blocks = re.findall(r"```(sh|python)\n(.*?)```", text, re.DOTALL)
    assert len(blocks) > 8
    for language, block in blocks:
        if language == "python":
            exec(block)
            continue
        for command in re.split(r"\n(?! )", block.strip()):
            if command.startswith("cityflow"):
                run(*shlex.split(command, comments=True)[1:])
            else:
                subprocess.run([shutil.which("sh"), "-c", command], check=True, capture_output=True)
