"""What the tests of the package and of the containers build with."""

import platform
import subprocess
import tempfile
from pathlib import Path

SUITE = platform.freedesktop_os_release().get("VERSION_CODENAME")


def run(*argv, **options):
    done = subprocess.run(argv, capture_output=True, text=True, **options)
    assert done.returncode == 0, (done.stdout + done.stderr)[-6000:]
    return done.stdout


def bootstrap(work, suite=SUITE):
    """Returns a minimal Debian under `work`, which is made once, from this system's mirror."""
    base = work / suite

    if not base.exists():
        query = ["--format", "$(REPO_URI)", f"Release: {SUITE}", "Component: main"]
        mirrors = run("apt-get", "indextargets", "--no-release-info", *query).split()
        mirror = next(url for url in mirrors if url.endswith("/debian/"))
        work.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=work) as scratch:
            run("debootstrap", "--variant=minbase", suite, f"{scratch}/base", mirror)
            Path(scratch, "base").rename(base)

    return base
