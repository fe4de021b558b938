"""The routes that the module serves, read from its tables so that no test can miss one."""

import re
from typing import NamedTuple

from .process import ROOT


class Route(NamedTuple):
    table: str
    method: str
    pattern: str
    public: bool


def served_routes():
    routes = []
    for path in sorted((ROOT / "ngx_atp_module/api").rglob("*.c")):
        source = path.read_text()
        for name, text in re.findall(r'^#define (\w+) +("/.*")$', source, re.MULTILINE):
            source = source.replace(name, text)
        tables = re.findall(
            r"ngx_atp_route_t +ngx_atp_(\w+)_routes\[\] = (.*?)^};", source, re.S | re.M
        )
        for table, body in tables:
            rows = re.findall(r'\{ (NGX_[\w|]+),\s+((?:"[^"]*"\s*)+),\s+([\w|]+)', body)
            assert len(rows) == body.count("{ NGX_"), f"a row of {table} cannot be read"
            for methods, pattern, flags in rows:
                pattern = "".join(re.findall(r'"([^"]*)"', pattern))
                method = re.match(r"NGX_HTTP_([A-Z]+)|", methods)[1] or "POST"
                routes.append(Route(table, method, pattern, "PUBLIC" in flags))
    return routes
