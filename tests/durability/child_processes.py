"""Child processes that are killed during a write, or whose writes fail as on a full disk."""

import os
import resource
import signal
import traceback
import warnings

import lector_widgets as lw

SUCCEEDED, FAILED, INPUT_ERROR, KILLED = 0, 1, 2, -signal.SIGXFSZ


def start_child(task):
    """Run `task` in a fork, which needs no imports. It must not use polars or an encoder."""
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # about threads
        if pid := os.fork():
            return pid
    try:
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(30)
        task()
        os._exit(SUCCEEDED)
    except lw.InputError:
        os._exit(INPUT_ERROR)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(FAILED)


def wait_for_exit(pid):
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def run_with_file_size_limit(task, max_bytes, *, kill):
    """Run `task` in a fork that is killed, or whose write fails, at a file size of `max_bytes`."""

    def run_limited():
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL if kill else signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (max_bytes, max_bytes))
        task()

    return wait_for_exit(start_child(run_limited))
