"""The shipped package pool, and documents for it to convert."""

from . import ROOT
from .mcp import mcp_config


class Packages:
    def __init__(self, lab):
        self.lab = lab
        self.folder = lab.directory("packages")

    def install(self, name, script, front_matter=""):
        (self.folder / name).mkdir()
        skill = f"---\ndescription: A test.\n{front_matter}\n---\n"
        (self.folder / name / "SKILL.md").write_text(skill)
        (self.folder / name / "run").write_text(f"#!/bin/sh\n{script}\n")
        (self.folder / name / "run").chmod(0o755)

    def serve(self, *options, folder=None, port=None):
        port = port or self.lab.port()
        argv = [ROOT / "pool/src/main.js", "--port", port, *options, folder or self.folder]
        self.lab.spawn_node(argv, port, {"TMPDIR": str(self.lab.directory("scratch"))})
        return f"127.0.0.1:{port}"


def pool_config(address, directives="", **config):
    return mcp_config(f"http://{address}/mcp", directives, block="package_pool", **config)


def document(name):
    """One of the files that LibreOffice saved."""
    return (ROOT / "pool/test/documents" / name).read_bytes()


def vast_workbook():
    """Its ZIP directory says that a sheet unpacks to 3 GB."""
    content = bytearray(document("sales.xlsx"))
    size = content.rindex(b"xl/worksheets/sheet1.xml") - 22
    content[size : size + 4] = (3 * 10**9).to_bytes(4, "little")
    return bytes(content)
