"""dbt's own command line, as `DbtCliResource` starts it."""

import gc
import os
import pickle
import shutil
import sys
import sysconfig
import threading
import time
from importlib import metadata
from pathlib import Path


def executable() -> str:
    """The script `cityflow-dbt`, wherever pip put it."""
    folders = (
        sysconfig.get_path("scripts"),
        str(Path(sys.argv[0]).parent),
        os.environ.get("PATH", ""),
    )
    return shutil.which("cityflow-dbt", path=os.pathsep.join(folders)) or "cityflow-dbt"


def _exit_with_parent(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)


def main() -> None:
    if sys.argv[1:] == ["--version"]:  # dbt would ask the network for its newest version.
        print(f"dbt-core {metadata.version('dbt-core')}")
        return
    threading.Thread(target=_exit_with_parent, args=[os.getppid()], daemon=True).start()
    gc.disable()  # Its imports make half a million objects that live for ever.
    from dbt.cli.main import cli, dbtRunner

    if parsed := os.environ.get("CITYFLOW_PARSED"):
        # cityflow's own project, whose every model is known. This process is over in seconds.
        done = dbtRunner(pickle.loads(Path(parsed).read_bytes())).invoke(sys.argv[1:])
        sys.stdout.flush()
        os._exit(not done.success)
    gc.freeze()
    gc.enable()
    cli(prog_name="dbt")
