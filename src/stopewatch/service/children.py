"""Child processes that cannot outlive their parent, however it dies."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, TypeAlias

Child: TypeAlias = "subprocess.Popen[bytes]"

GRACE_SECONDS = 8.0


def start(
    module: str,
    *arguments: object,
    folder: Path,
    environment: Mapping[str, str],
    log: IO[bytes] | None = None,
    descriptors: Sequence[int] = (),
) -> Child:
    """Run a module that calls `die_with_parent`, in a process group of its own."""
    return subprocess.Popen(
        # -P: nothing saved in the working folder may be imported as code.
        [sys.executable, "-P", "-m", module, *map(str, arguments)],
        cwd=folder,
        env=environment,
        stdin=subprocess.PIPE,
        stdout=log or sys.__stderr__,
        stderr=log,
        pass_fds=descriptors,
        start_new_session=True,
    )


def stop(child: Child) -> None:
    """Ask the child to finish, then kill whatever is left of it and of its own children."""
    assert child.stdin is not None
    child.stdin.close()
    with suppress(subprocess.TimeoutExpired):
        child.wait(GRACE_SECONDS)
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, signal.SIGKILL)
    child.wait()


def die_with_parent() -> None:
    """Terminate this process once standard input closes, as it does when a parent dies."""

    def watch() -> None:
        os.read(0, 1)
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(GRACE_SECONDS)
        os.killpg(os.getpid(), signal.SIGKILL)

    threading.Thread(target=watch, daemon=True).start()
