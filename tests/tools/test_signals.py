"""Signals and the terminal under `cistern run`. Each test signals only processes that it started."""

import contextlib
import os
import select
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

RUN = [str(Path(os.environ["BIN"], "cistern")), "run", "--"]
PATIENCE = 60

# It comes after every other signal, so whatever was sent earlier has been reported before it.
LAST = signal.SIGRTMAX
STOPS = {signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU}
CATCHABLE = sorted(signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP, LAST})

REPORTER = """
import os, signal
signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
print(os.getpid(), flush=True)
while True:
    print(int(signal.sigwait(signal.valid_signals())), flush=True)
"""
SLEEPER = "import os, time; print(os.getpid(), flush=True); time.sleep(600)"


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def state_of(pid):
    """R or S while it runs, T while it is stopped, and Z once it has ended."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]
    except (FileNotFoundError, ProcessLookupError):
        return "Z"


class Job:
    """A Python script under the launcher, in a process group of their own."""

    def __init__(self, script):
        self.launcher = subprocess.Popen(
            [*RUN, sys.executable, "-c", script],
            stdout=subprocess.PIPE,
            bufsize=0,
            process_group=0,
        )
        self.pid = self.launcher.pid
        self.program = self.read()

    def read(self):
        assert select.select([self.launcher.stdout], [], [], PATIENCE)[0]
        return int(self.launcher.stdout.readline())

    def other_signals(self):
        os.kill(self.pid, LAST)
        return list(iter(self.read, LAST))


@pytest.fixture
def start(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))  # a killed launcher leaves its folder behind
    jobs = []

    def run(script):
        jobs.append(Job(script))
        return jobs[-1]

    yield run
    for job in jobs:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(job.pid, signal.SIGKILL)
        job.launcher.wait()


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_every_signal_arrives_once(start, send):
    job = start(REPORTER)
    for number in CATCHABLE:
        send(job.pid, number)
        assert job.read() == number
        assert job.other_signals() == []


def test_a_signal_to_the_group_is_not_repeated_by_a_slow_launcher(start):
    job = start(REPORTER)
    os.kill(job.pid, signal.SIGSTOP)
    wait_until(lambda: state_of(job.pid) == "T")
    os.killpg(job.pid, signal.SIGTERM)
    assert job.read() == signal.SIGTERM
    os.kill(job.pid, signal.SIGCONT)
    assert job.other_signals() == [signal.SIGCONT]


def test_real_time_signals_keep_their_count(start):
    job = start(REPORTER)
    for send in [os.kill, os.killpg] * 50:
        send(job.pid, signal.SIGRTMIN)
    assert job.other_signals() == [signal.SIGRTMIN] * 100


def test_a_program_that_left_the_group_gets_its_signals(start):
    job = start("import os; os.setpgrp()" + REPORTER)
    os.killpg(job.pid, signal.SIGTERM)
    assert job.other_signals() == [signal.SIGTERM]


def test_a_signal_to_the_parent_does_not_come_back(start):
    job = start("import os, signal; os.kill(os.getppid(), signal.SIGUSR1)" + REPORTER)
    assert job.other_signals() == []


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGRTMIN])
def test_a_fatal_signal_ends_every_process(start, number):
    job = start(SLEEPER)
    os.kill(job.pid, number)
    assert job.launcher.wait(PATIENCE) == -number
    # Each of them holds the pipe open.
    assert select.select([job.launcher.stdout], [], [], PATIENCE)[0]
    assert job.launcher.stdout.read() == b""


@pytest.mark.parametrize(
    ("send", "number"),
    [
        *((os.kill, stop) for stop in STOPS),
        (os.killpg, signal.SIGTSTP),
        (os.killpg, signal.SIGSTOP),
    ],
)
def test_the_launcher_stops_and_continues_with_the_program(start, send, number):
    job = start(SLEEPER)
    send(job.pid, number)
    wait_until(lambda: state_of(job.pid) == state_of(job.program) == "T")
    os.kill(job.pid, signal.SIGCONT)
    wait_until(lambda: "T" not in (state_of(job.pid), state_of(job.program)))


def test_a_program_that_was_paused_directly_still_ends_the_launcher(start):
    job = start(SLEEPER)
    os.kill(job.program, signal.SIGSTOP)
    wait_until(lambda: state_of(job.program) == "T")
    os.kill(job.program, signal.SIGKILL)
    assert job.launcher.wait(PATIENCE) == -signal.SIGKILL


class Terminal:
    """An interactive shell on a terminal of its own."""

    def __init__(self):
        self.keyboard, screen = os.openpty()
        self.shell = subprocess.Popen(
            ["setsid", "--ctty", "bash", "--norc", "--noediting", "-i"],
            stdin=screen,
            stdout=screen,
            stderr=screen,
            env={**os.environ, "PS1": "prompt> ", "HISTFILE": "", "LC_ALL": "C", "RUN": RUN[0]},
        )
        os.close(screen)
        self.unread = ""

    def type(self, keys, expect):
        os.write(self.keyboard, keys.encode())
        while expect not in self.unread:
            assert select.select([self.keyboard], [], [], PATIENCE)[0], self.unread
            self.unread += os.read(self.keyboard, 4096).decode()
        self.unread = self.unread.partition(expect)[2]


@pytest.fixture
def terminal():
    opened = Terminal()
    opened.type("", expect="prompt> ")
    yield opened
    os.close(opened.keyboard)  # hangs up
    opened.shell.wait(PATIENCE)


def test_a_program_reads_the_terminal_and_obeys_its_keys(terminal):
    terminal.type('"$RUN" run -- sed -u s/ping/pong/\nping\n', expect="pong\r")
    terminal.type("\x1a", expect="Stopped")
    terminal.type("fg\nping\n", expect="pong\r")
    terminal.type("\x03", expect="prompt> ")
    terminal.type("echo status $?\n", expect="status 130")


def test_a_background_program_stops_when_it_reads_the_terminal(terminal):
    terminal.type('set -b; "$RUN" run -- sed -u s/ping/pong/ &\n', expect="Stopped")
    terminal.type("fg\nping\n", expect="pong\r")


def test_the_rest_of_a_pipeline_keeps_the_terminal(terminal):
    pipeline = '"$RUN" run -- yes | (read -r; sed -u s/ping/pong/ </dev/tty)'
    terminal.type(pipeline + "\nping\n", expect="pong\r")
