"""The command as a process: its standard streams, and the signals that end it."""

import atexit
import io
import os
import signal
import socket
import sys
import threading
from contextlib import suppress

ENDING = "SIGINT", "SIGTERM", "SIGHUP"  # Windows lacks the last
CLEANUP_SECONDS = 10
SHOW_CURSOR = b"\x1b[?25h\n"  # a progress bar hides it


def end_on_signals() -> None:
    """Make Ctrl-C and `kill` remove the scratch files and exit with 128 + the signal's number.

    An exception would not do. It waits for LAPACK, Polars or a blocked read to return, and an
    import or a callback from C may swallow it. So a thread of its own runs what `atexit` holds,
    and the main thread stops as soon as it is back in Python.
    """
    receiver, sender = socket.socketpair()

    def end() -> None:
        number = receiver.recv(1)[0]
        try:
            atexit._run_exitfuncs()
            if os.isatty(2):
                os.write(2, SHOW_CURSOR)
        finally:
            os._exit(128 + number)

    def wait(number: int, frame: object) -> None:
        ender.join(CLEANUP_SECONDS)
        os._exit(128 + number)

    ender = threading.Thread(target=end, daemon=True)
    ender.start()
    sender.setblocking(False)
    signal.set_wakeup_fd(sender.detach())
    for number in (getattr(signal, name) for name in ENDING if hasattr(signal, name)):
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, wait)


def prepare_streams() -> None:
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # the shell closed it
            setattr(sys, name, open(os.devnull, mode))  # noqa: PTH123, SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        if isinstance(sys.stdout.buffer, io.FileIO):  # unbuffered, a short write goes unnoticed
            sys.stdout = open(1, "w", encoding=sys.stdout.encoding, closefd=False)  # noqa: SIM115
        sys.stdout.reconfigure(errors="backslashreplace")  # a code page may lack ² or a name


def abandon_output() -> None:
    """Send what standard output cannot take nowhere, or Python would fail on it again at exit."""
    with suppress(OSError):
        sys.stdout.flush()  # after a broken pipe, Typer's wrapper hides whether this fails
    with suppress(OSError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
