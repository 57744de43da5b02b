"""What the processes that the fault tests fork do."""

import fnmatch
import os
import signal
import sys

from homes import run

from cityflow_assets.defs.runs import Runner
from cityflow_assets.home.paths import Home
from cityflow_assets.publish.cleanup import clean_up_if_idle


def build(home, said):
    done = run("build", "--home", home, fails=None)
    said.write_text(done.stdout + done.stderr)
    sys.exit(done.returncode)


def _kill_at(event, pattern):
    def kill(name, arguments):
        if name == event and fnmatch.fnmatch(str(arguments[event == "os.rename"]), pattern):
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(kill)


def build_until(home, event, pattern):
    """A build that is killed just before it first opens, or renames a file to, `pattern`."""
    _kill_at(event, pattern)
    run("build", "--home", home)


def clean_up_until(home, event, pattern):
    _kill_at(event, pattern)
    clean_up_if_idle(Home(home))


def backfill(home, months):
    """The runs of a backfill: every asset of each month, whether or not it is pending."""
    runner = Runner(Home(home))
    for month in months:
        assert runner.run("build_month", month) == []
