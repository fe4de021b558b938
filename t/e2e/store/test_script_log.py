"""What the debug log says of Redis's scripts."""

import re


def test_each_script_is_logged_without_its_arguments(nginx):
    node = nginx(main="error_log debug.log debug;")
    chat = node.chat()
    chat.ask("The word is swordfish")

    lines = re.findall(r"atp script .*", (node.dir / "debug.log").read_text(errors="replace"))

    assert any(re.search(rf'turn_accept on "\S+{chat.id}": ok', x) for x in lines)
    assert all(re.fullmatch(r'atp script \w+ on "\S+": [a-z]+ in \d+ ms', x) for x in lines)
    assert "swordfish" not in "".join(lines)
