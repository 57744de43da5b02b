"""The user's own dbt project, which has cityflow's as a package and is built with each release."""

import re
import shutil
from collections.abc import Collection
from contextlib import chdir
from importlib.resources import files
from pathlib import Path

import yaml

from cityflow_assets.core.errors import CityflowError
from cityflow_assets.home.paths import Home
from cityflow_assets.home.settings import Settings
from cityflow_assets.home.stamps import digest, hash_tree
from cityflow_assets.warehouse.manifest import PACKAGE, is_ours, is_relation
from cityflow_assets.warehouse.project import (
    DBT_OUTPUT,
    QUIET,
    SHIPPED,
    Project,
    compile_project,
    load_project,
    project_folder,
    project_version,
)

_TEMPLATE = Path(str(files(__package__) / "new_project"))


def user_folder(home: Home) -> Path | None:
    """A relative path is taken from the home, so that the two can move together."""
    given = Settings.load(home).project
    return (home.root / Path(given).expanduser()).resolve() if given else None


def init_project(home: Home, folder: Path) -> bool:
    """Record the project in the home. Returns whether it had to be made first."""
    folder = folder.expanduser().resolve()
    if folder.is_relative_to(SHIPPED) or folder == home.root:
        raise CityflowError(f"{folder} is cityflow's own: choose another folder.")
    settings = Settings.load(home)
    home.create()
    if is_new := not (folder / "dbt_project.yml").exists():
        name = re.sub(r"\W+|^(?=\d)", "_", folder.name.lower(), flags=re.ASCII)
        name = f"my_{name}" if name in (PACKAGE, "dbt", "dbt_duckdb") else name
        for part in ("models", "seeds", "snapshots", "tests", "macros"):
            (folder / part).mkdir(parents=True, exist_ok=True)
        for template in filter(Path.is_file, _TEMPLATE.rglob("*")):
            path = folder / str(template.relative_to(_TEMPLATE)).replace("gitignore", ".gitignore")
            if not path.exists():
                path.write_text(template.read_text().replace("NAME", name))
        if not (folder / "profiles.yml").exists():
            shutil.copyfile(SHIPPED / "profiles.yml", folder / "profiles.yml")
    settings.project = str(folder)
    settings.save(home)
    link_cityflow(home, folder)
    return is_new


def _read_yaml(path: Path) -> dict[str, object]:
    """Nothing, if the file is absent or wrong: dbt then says what is wrong with it."""
    try:
        return dict(yaml.safe_load(path.read_bytes()))
    except (OSError, TypeError, ValueError, yaml.YAMLError):
        return {}


def _packages(folder: Path) -> list[dict[str, str]]:
    listed = _read_yaml(folder / "dependencies.yml") | _read_yaml(folder / "packages.yml")
    packages = listed.get("packages")
    return [it for it in packages if isinstance(it, dict)] if isinstance(packages, list) else []


def _packages_folder(folder: Path) -> Path:
    return folder / str(
        _read_yaml(folder / "dbt_project.yml").get("packages-install-path", "dbt_packages")
    )


def link_cityflow(home: Home, folder: Path) -> None:
    """Put this installation's project among the user's packages, as `dbt deps` does a local one."""
    link, ours = _packages_folder(folder) / PACKAGE, project_folder(home).resolve()
    if link.resolve() != ours:
        link.parent.mkdir(exist_ok=True)
        if not link.is_symlink():  # The project was copied, and the link with its contents.
            shutil.rmtree(link, ignore_errors=True)
        link.unlink(missing_ok=True)
        link.symlink_to(ours)


def user_files(home: Home) -> dict[str, str]:
    """The content of each file of the user's project and its local packages, by path."""
    if (folder := user_folder(home)) is None:
        return {}
    roots = [".", *(str(it["local"]) for it in _packages(folder) if "local" in it)]
    return {
        str(Path(root, name)): content
        for root in roots
        for name, content in hash_tree(folder / root, DBT_OUTPUT).items()
    }


def definitions_version(home: Home) -> str:
    """Changes with any file that Dagster's assets may be declared from."""
    return digest(project_version(home), str(user_folder(home)), user_files(home))


def install_packages(home: Home, folder: Path) -> None:
    """Link cityflow and the local packages. Any other kind needs the network, and `cityflow dbt deps`."""
    if not (folder / "dbt_project.yml").exists():
        raise CityflowError(
            f"{folder} has no dbt_project.yml: give the project's place with cityflow init, or "
            "take `project` out of cityflow.toml."
        )
    packages = _packages(folder)
    local = {(folder / str(it["local"])).resolve() for it in packages if "local" in it}
    linked = {it.resolve() for it in _packages_folder(folder).glob("*") if it.name != PACKAGE}
    if len(local) == len(packages) and not local <= linked:
        from dbt.cli.main import dbtRunner

        given = ("--project-dir", str(folder), "--profiles-dir", str(SHIPPED), "--profile", PACKAGE)
        with chdir(folder):
            done = dbtRunner().invoke(["deps", *given, *QUIET, "--no-send-anonymous-usage-stats"])
        if not done.success:
            cause = " ".join(str(done.exception).split())
            raise CityflowError(f"dbt cannot install the packages of {folder}: {cause}")
    link_cityflow(home, folder)


def _require_ours_unchanged(ours: Project, users: Project) -> None:
    """Months are built without the user's project, so it must not move or copy what they hold."""
    for key, node in ours.manifest.nodes.items():
        if is_ours(node) and is_relation(node):
            places = [
                it and (it["schema"], it["alias"], it["config"]["materialized"])
                for it in (node, users.manifest.nodes.get(key))
            ]
            if places[0] != places[1]:
                raise CityflowError(
                    f"{users.folder} moves, disables or materializes cityflow's {node['name']}: "
                    "put its settings under its own name in dbt_project.yml."
                )


def _require_free_names(users: Project, reserved: Collection[str]) -> None:
    for node in users.manifest.nodes.values():
        if is_relation(node) and not is_ours(node) and node["config"]["schema"] is None:
            for name in {node["name"], node["alias"]}.intersection(reserved):
                raise CityflowError(
                    f"{node['original_file_path']} is called {name}, as part of cityflow is: rename it."
                )


def release_project(home: Home, reserved: Collection[str]) -> Project:
    """The project that a release builds: the user's if the home has one, else cityflow's.

    `reserved` are the names of tables and assets that are not dbt's.
    """
    ours = load_project(home, "release")
    if (folder := user_folder(home)) is None:
        return ours
    with home.lock("project"):
        install_packages(home, folder)
        compiled = home.root / "dbt" / "compiled" / definitions_version(home)
        if not (compiled / "month.version").exists():
            # Runs that are under way may still be reading the newest.
            older = sorted(compiled.parent.glob("*"), key=lambda it: it.stat().st_mtime)
            for path in older[:-2]:
                shutil.rmtree(path)
            compile_project.cache_clear()
        project = compile_project(folder, "release", compiled)
    _require_ours_unchanged(ours, project)
    _require_free_names(project, reserved)
    return project
