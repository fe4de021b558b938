"""Builds of the module with one safeguard taken out, which the checker must catch."""

import os
import shutil
import subprocess

from harness import ROOT

# The file, the safeguard, and what stands in its place.
SABOTAGE = {
    "fence": ("store/lua/turn/turn_commit.lua", "if lease ~= token then", "if false then"),
    "rewind": ("store/lua/lib/turn/rewind.lua", "cut_history(meta, shared)", ""),
    "hold": (
        "turn/call/ngx_atp_call.c",
        "turn->committed >= call->commit\n        && turn->standing->answered >= call->check",
        "1",
    ),
}


def build(name, directory):
    """Returns the module, made from a copy of the source in that directory."""
    for part in ("ngx_atp_module", "scripts", "build/nginx", "build/obj"):
        if (ROOT / part).exists():
            shutil.copytree(ROOT / part, directory / part)
    for part in ("Makefile", "config", "config.make"):
        shutil.copy2(ROOT / part, directory)
    if (ROOT / "build/debian").exists():
        (directory / "build/debian").symlink_to(ROOT / "build/debian")

    file, safeguard, stand_in = SABOTAGE[name]
    path = directory / "ngx_atp_module" / file
    source = path.read_text()
    assert source.count(safeguard) == 1, f"{file} no longer has {safeguard!r} once"
    path.write_text(source.replace(safeguard, stand_in))

    make = ["make", f"-j{os.cpu_count()}", "-C", directory]
    subprocess.run(make, check=True, stdout=subprocess.DEVNULL)
    return directory / "build/ngx_http_atp_module.so"
