import random
import subprocess
import sys
import textwrap
import time

import pytest


@pytest.fixture
def cell(st5800_cell):
    return st5800_cell


@pytest.fixture
def archive(st5800_client):
    st5800_client.schema()  # So that faults meet only what a test does.
    return st5800_client


@pytest.fixture(scope="session")
def data():
    """More than a stream's chunk, a file's first block, and what a spool keeps in memory."""
    return random.Random(5800).randbytes(1_500_000)


@pytest.fixture
def tree(tmp_path):
    top = tmp_path / "tree"
    for name in ["a.txt", "box/b.txt", "box/deep/c.txt"]:
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_text(name)
    return top


@pytest.fixture
def wait_until():
    def wait(condition):
        give_up = time.monotonic() + 30
        while not condition():
            assert time.monotonic() < give_up
            time.sleep(0.005)

    return wait


@pytest.fixture
def start(cell, tmp_path):
    """Runs a script in `tmp_path`, with an `archive` that never gives up on the cell by itself."""
    prelude = f"""
        import asyncio, os, signal, sys, threading, time
        from pathlib import Path
        import st5800
        signal.signal(signal.SIGINT, signal.default_int_handler)
        waits = ["retry_for", "stall_timeout", "commit_timeout", "query_timeout"]
        archive = st5800.Client("{cell.address}", **dict.fromkeys(waits, 3600))
    """
    children = []

    def run(script):
        command = [sys.executable, "-c", textwrap.dedent(prelude) + textwrap.dedent(script)]
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        children.append(subprocess.Popen(command, cwd=tmp_path, text=True, **pipes))
        return children[-1]

    yield run
    for child in children:
        with child:
            child.kill()
