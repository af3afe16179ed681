"""The book's commands, in a copy of the checkout that starts with no cache, and CDC's files."""

import os
import runpy
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from quetelet.datasets import cdc, cdc_files
from timing import report, seconds

ROOT = Path(__file__).resolve().parents[2]


def cdc_data():
    folder, files = cdc_files.cache_folder(), cdc_files.pinned_files().values()
    if absent := cdc_files.unfetched():
        print(
            f"fetch and the CDC loaders: not timed, as {len(absent)} of CDC's files are not in "
            f"{folder}. Run `quetelet fetch`, or set QUETELET_DATA."
        )
        return
    mirror = runpy.run_path(str(ROOT / "tests" / "mirror.py"))

    def answer(request, name):
        request.send(cdc_files.cached_path(name).read_bytes())

    with mirror["serving"](answer) as variables, tempfile.TemporaryDirectory() as empty:
        environment = os.environ | variables | {"QUETELET_DATA": empty}

        def fetch():
            subprocess.run(mirror["FETCH"], env=environment, check=True, capture_output=True)

        size = f"{len(files)} files, {sum(file.size for file in files) / 1e6:.0f} MB"
        report(f"fetch from a server on this computer, {size}", seconds(fetch, 1))
        report("fetch with nothing left to download", seconds(fetch, 3))
    for loader in (cdc.lifestyles, cdc.biomarkers, cdc.health_care, cdc.prescriptions):
        report(f"cdc.{loader.__name__}, {len(loader()):,} rows", seconds(loader, 3))


def main():
    cdc_data()
    building()


def building():
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch)
        for name in ("book", "data"):
            shutil.copytree(ROOT / name, copy / name)
        for name in ("_config.yml", "_toc.yml"):
            shutil.copy(ROOT / name, copy)
        offline = os.environ | {"QUETELET_DATA": str(copy / "nothing-fetched")}

        def timed(*arguments):
            command = [sys.executable, "-m", "quetelet", *arguments]
            options = {"cwd": copy, "env": offline, "check": True, "capture_output": True}
            return seconds(lambda: subprocess.run(command, **options), 1)

        report("cold offline build", timed("build"))
        chapter = copy / "book/lognormal/2-simulation.md"
        chapter.write_bytes(chapter.read_bytes() + b"\nOne more sentence.\n")
        report("rebuild after a prose edit", timed("build"))
        report("notebooks, from the cache", timed("notebooks", "out"))
        if shutil.which("chromium"):
            report("rebuild with the PDF", timed("build", "--pdf"))
