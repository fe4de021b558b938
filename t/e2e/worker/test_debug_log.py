"""nginx's debug log reads through each timer's data pointer, so none may be NULL."""


def test_a_turn_and_a_reload_with_the_debug_log_on(nginx):
    node = nginx(
        main="error_log debug.log debug;",
        http="atp_secret_file secrets;",
        files={"secrets": "0123456789abcdef" * 2},
    )
    assert node.chat().ask().outcome == "completed"
    node.wait_gone(node.reload())
