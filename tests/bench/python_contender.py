"""CASE REPEATS ADDRESS OID: one round of python_cases.cpp. It prints seconds and peak MiB."""

import re
import sys
import time
from pathlib import Path

import st5800

case, repeats, address, id = sys.argv[1:]
archive = st5800.Client(address)
record = archive.metadata(id)
held = archive.retrieve(record) if case == "python-store-1g" else b""


def read_rows():
    names = ["dc.creator", "dc.date", "dc.identifier", "dc.title", "filesystem.uid"]
    assert sum(1 for row in archive.query(require=names)) == 4098 * 25


def stream():
    with open("/dev/null", "wb") as file:
        archive.retrieve(record, file)


work = {
    "python-retrieve-1k": lambda: archive.retrieve(record),
    "python-rows": read_rows,
    "python-retrieve-1g": lambda: archive.retrieve(record),
    "python-stream-1g": stream,
    "python-store-1g": lambda: archive.store(held),
}[case]

work()
start = time.perf_counter()
for _ in range(int(repeats)):
    work()
seconds = time.perf_counter() - start
# getrusage() would count what the parent had when it started this.
peak = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]
print(seconds, int(peak) / 1024)
