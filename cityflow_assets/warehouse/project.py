"""Where cityflow's dbt project is, and its manifest, which dbt compiles once for each version."""

import os
import pickle
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import platformdirs

from cityflow_assets.core.errors import CityflowError
from cityflow_assets.home.paths import Home, file_lock, write_atomically
from cityflow_assets.home.stamps import digest, hash_tree, sha256
from cityflow_assets.warehouse.manifest import Manifest, Stage
from cityflow_assets.warehouse.metrics.catalogue import catalogue_path, load_catalogue

Target = Literal["month", "release", "sandbox"]
"""An output of profiles.yml."""

SHIPPED = Path(str(files("cityflow_dbt")))
QUIET = ("--log-level", "none", "--log-level-file", "none")
DBT_OUTPUT = ("target", "logs", "dbt_packages", "package-lock.yml")
"""What dbt itself writes into a project's folder."""

_PARTIAL_PARSE = "partial_parse.msgpack"
_CACHE = platformdirs.user_cache_path("cityflow")


@dataclass(frozen=True)
class Project:
    folder: Path
    target: Target
    compiled: Path
    """The folder of its manifest."""

    @cached_property
    def manifest(self) -> Manifest:
        return Manifest(self.compiled / "manifest.json")

    def version(self, stage: Stage) -> str:
        """As `Manifest.version`, without the time that it takes to read the manifest."""
        return (self.compiled / f"{stage}.version").read_text()

    @cached_property
    def parsed(self) -> Path:
        """A pickle of the manifest as `dbtRunner` takes it. Parsing takes longer than a small month."""
        from dbt.cli.main import dbtRunner
        from dbt.version import __version__

        path = self.compiled / f"parsed-by-{__version__}.pickle"
        with file_lock(self.compiled / "lock"):
            if not path.exists():
                with (
                    TemporaryDirectory(dir=self.compiled) as scratch,
                    dbt_environment(Home(self.compiled), self.compiled),
                ):
                    command = ["parse", "--no-write-json", *QUIET, *self.options(Path(scratch))]
                    done = dbtRunner().invoke(command)
                    if done.exception:
                        raise done.exception
                    Path(scratch, path.name).write_bytes(pickle.dumps(done.result))
                    Path(scratch, path.name).replace(path)
        return path

    def options(self, scratch: Path) -> list[str]:
        """For a dbt command that writes into `scratch`, where it finds the last partial parse."""
        scratch.mkdir(parents=True, exist_ok=True)
        if (self.compiled / _PARTIAL_PARSE).exists() and not (scratch / _PARTIAL_PARSE).exists():
            shutil.copyfile(self.compiled / _PARTIAL_PARSE, scratch / _PARTIAL_PARSE)
        return [
            *("--project-dir", str(self.folder), "--profiles-dir", str(SHIPPED)),
            *("--profile", "cityflow", "--target", self.target),
            *("--target-path", str(scratch), "--log-path", str(scratch)),
            "--no-send-anonymous-usage-stats",
        ]


@contextmanager
def dbt_environment(home: Home, draft: Path, parsed: Path | None = None) -> Iterator[None]:
    """What profiles.yml and dbt_main.py read. `draft` is the folder of the database to build in."""
    before = dict(os.environ)
    os.environ.update(
        CITYFLOW_HOME=str(home.root), CITYFLOW_DRAFT=str(draft), CITYFLOW_PARSED=str(parsed or "")
    )
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)


@cache
def compile_project(folder: Path, target: Target, compiled: Path) -> Project:
    """`compiled` is named for the project's version, so what is there already is current."""
    project = Project(folder, target, compiled)
    with file_lock(compiled / "lock"):
        if not (compiled / "month.version").exists():
            from dbt.cli.main import dbtRunner

            command = ["compile", "--exclude", "test_type:unit", "--no-populate-cache", *QUIET]
            with dbt_environment(Home(compiled), compiled):
                done = dbtRunner().invoke([*command, *project.options(compiled)])
            # A model that queries the warehouse while it compiles has none yet, and waits for its run.
            if not project.manifest.path.exists():
                cause = " ".join(str(done.exception).split())
                raise CityflowError(f"dbt cannot read the project in {folder}: {cause}")
            for stage in ("dimensions", "month"):
                write_atomically(compiled / f"{stage}.version", project.manifest.version(stage))
    return project


def project_version(home: Home | None) -> str:
    """Changes with any file of cityflow's project, and with the metrics that it is completed by."""
    warehouse = Path(__file__).parent
    files = [
        sha256(catalogue_path(home)),
        sha256(warehouse / "manifest.py"),
        hash_tree(warehouse / "metrics"),
    ]
    return digest(str(SHIPPED), hash_tree(SHIPPED, DBT_OUTPUT), files)


def project_folder(home: Home | None) -> Path:
    """cityflow_dbt itself. For a home's own metrics.yml, links to it around that file's rollups."""
    if catalogue_path(home) == catalogue_path():
        return SHIPPED
    folder = _CACHE / project_version(home) / "cityflow"
    with file_lock(folder.with_name("lock")):
        if not (folder / "dbt_project.yml").exists():
            from cityflow_assets.warehouse.metrics.models import write_models

            shutil.rmtree(folder, ignore_errors=True)
            write_models(load_catalogue(home), folder / "models" / "rollups")
            # dbt follows a link to a file, but not to a folder. The last link marks the work as done.
            for name in sorted(
                hash_tree(SHIPPED, DBT_OUTPUT), key=lambda it: it == "dbt_project.yml"
            ):
                if not name.startswith("models/rollups/"):
                    (folder / name).parent.mkdir(parents=True, exist_ok=True)
                    (folder / name).symlink_to(SHIPPED / name)
    return folder


def load_project(home: Home | None, target: Target = "month") -> Project:
    """Its manifest is in the user's cache, as bytecode would be: it holds no data, and can be deleted."""
    return compile_project(project_folder(home), target, _CACHE / project_version(home) / target)
