"""Runs `dq` in a process of its own, forked from one that has GX imported already."""

import multiprocessing
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from dq.cli import main

EXECUTABLE = Path(sys.executable).with_name("dq")

_forks = multiprocessing.get_context("forkserver")
_forks.set_forkserver_preload([__name__, "dq.runner", "dq.engine.gx.checkpoint", "dq.profile"])


def dq(arguments, cwd, env):
    if "PYTHONIOENCODING" in env:
        # Only a new interpreter reads it.
        started = [EXECUTABLE, *arguments]
        return subprocess.run(started, cwd=cwd, env=env, capture_output=True, text=True)
    with TemporaryDirectory() as folder:
        outputs = [Path(folder, name) for name in ("stdout", "stderr")]
        process = _forks.Process(target=_main, args=([*map(str, arguments)], cwd, env, outputs))
        process.start()
        process.join()
        printed = (path.read_text("utf-8") for path in outputs)
        return subprocess.CompletedProcess(arguments, process.exitcode, *printed)


def _main(arguments, cwd, env, outputs):
    for number, path in enumerate(outputs, 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), number)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update({name: str(value) for name, value in env.items()})
    sys.argv = ["dq", *arguments]
    main()
