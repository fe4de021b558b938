"""A message on its way: its files and choices stay with it, and it arrives once."""

import re
from datetime import datetime, timedelta

import pytest
from playwright.sync_api import expect

from harness import wait_until
from harness.browser import attach, button, check_accessibility, expect_turns, message_box, say
from harness.mcp import mcp_config
from scripted_model import Call, Gate, Silence

pytestmark = pytest.mark.browser

DROP = """(node) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File(['The code is 4711.'], 'dropped.txt'));
    node.dispatchEvent(new DragEvent('drop', { dataTransfer, bubbles: true, cancelable: true }));
}"""


def hold(page, pattern):
    """Keeps such requests back. Gives a function that waits for the first, and returns it."""
    held = []
    page.route(pattern, lambda route: held.append(route), times=1)

    def first():
        # Playwright runs the handler only during a call of its own, such as title()
        wait_until(lambda: page.title() and held)
        return held[0]

    return first


def lose_replies(page, pattern):
    def lose(route):
        route.fetch()
        route.abort()

    page.route(pattern, lose)


def chats_of(node):
    return node.api().get("/workspaces/default/chats").data


def test_files_and_scenarios_stay_with_their_chat(site, visit, model):
    node = site(location="atp_scenario brief brief.txt;", files={"brief.txt": "One line only."})
    node.chat().ask("Other")
    page = visit(node)
    chips, brief = page.locator("#pending-files li"), page.get_by_role("checkbox", name="brief")

    attach(page, {"notes.txt": b"The code is 4711."})
    brief.check()
    expect(page.get_by_role("progressbar")).to_be_hidden()
    page.get_by_role("link", name="Other").click()
    expect(chips).to_have_count(0)
    expect(brief).not_to_be_checked()
    button(page, "New chat").click()
    page.reload()
    expect(chips).to_contain_text("notes.txt")
    expect(brief).to_be_checked()
    expect(page.get_by_role("navigation").get_by_role("link")).to_have_text(["Other"])

    button(page, "Send").click()  # with no text
    expect_turns(page, 1)
    assert b"4711" in model.requests[-1].raw and b"One line only." in model.requests[-1].raw
    expect(page.get_by_role("heading", level=1)).to_have_text("notes.txt")


def test_a_file_left_in_another_tab_leaves_no_chat(site, visit, browser):
    node = site()
    node.chat().ask("Other")
    left = visit(node)
    attach(left, {"notes.txt": b"The code is 4711."})
    expect(left.locator("#pending-files li")).to_be_visible()
    expect(left.get_by_role("progressbar")).to_be_hidden()

    page = visit(node)
    expect(page.get_by_role("navigation").get_by_role("link")).to_have_text(["Other"])
    assert len(chats_of(node)) == 2
    browser.clock.set_system_time(datetime.now() + timedelta(hours=25))
    page.reload()
    wait_until(lambda: len(chats_of(node)) == 1)

    message_box(left).fill("Read this")
    button(left, "Send").click()
    expect(left.locator("#problem")).to_contain_text("Attach them again.")
    button(left, "Send").click()
    expect_turns(left, 1)


def test_a_first_message_goes_on_while_another_chat_is_open(site, visit, model):
    node = site()
    node.chat().ask("Other")
    page = visit(node)
    upload = hold(page, "**/attachments")

    attach(page, {"notes.txt": b"The code is 4711."})
    expect(page.get_by_role("progressbar", name="Uploading notes.txt")).to_be_visible()
    message_box(page).fill("Read this")
    button(page, "Send").click()
    page.get_by_role("link", name="Other").click()
    message_box(page).fill("Something else")
    upload().continue_()

    assert b"4711" in model.wait(2).raw
    expect(page.get_by_role("heading", level=1)).to_have_text("Other")
    expect(message_box(page)).to_have_value("Something else")
    page.get_by_role("link", name="Read this").click()
    expect(message_box(page)).to_have_value("")


def test_an_upload_shows_its_progress_and_one_cut_short_is_reported(site, visit, browser):
    node = site()
    page = visit(node, node.chat())
    expect(message_box(page)).to_be_visible()
    slow = {"offline": False, "latency": 0, "downloadThroughput": -1, "uploadThroughput": 30000}
    devtools = browser.new_cdp_session(page)
    devtools.send("Network.enable")
    devtools.send("Network.emulateNetworkConditions", slow)

    attach(page, {"long.txt": b"word " * 180000})
    expect(page.get_by_role("progressbar")).to_have_attribute("value", re.compile(r"^0\.\d"))
    page.reload()

    expect(page.locator("#problem")).to_contain_text("long.txt: It had not finished uploading.")


def test_a_file_dropped_during_an_answer_is_queued_with_its_text(site, visit, model):
    answer = Gate()
    model.reply("Working", answer)
    page = visit(site())

    say(page, "First")
    expect(button(page, "Steer")).to_be_visible()
    page.locator("#scroller").evaluate(DROP)
    expect(button(page, "Steer")).to_be_hidden()
    say(page, "And this")
    expect(page.get_by_label("Queued messages")).to_contain_text("And this · dropped.txt")
    answer.release()

    expect_turns(page, 2)
    assert b"4711" in model.requests[-1].raw


def test_refusals_are_all_reported_in_plain_words_and_leave_no_chat(site, visit):
    node = site(location="client_max_body_size 2m;")
    page = visit(node)
    problem = page.locator("#problem")

    with page.expect_response(lambda response: response.request.method == "DELETE"):
        attach(page, {"empty.txt": b"", "song.mp3": b"ID3\0\1\2\xff"}, "application/octet-stream")
    expect(problem).to_contain_text("empty.txt: The file is empty.")
    expect(problem).to_contain_text("song.mp3: ")
    assert chats_of(node) == []

    message_box(page).evaluate(
        """(box) => {
            box.hidden = true; // laying out so much text takes seconds
            box.value = 'word '.repeat(160000);
            box.dispatchEvent(new Event('input'));
        }"""
    )
    with page.expect_response(lambda response: response.request.method == "DELETE"):
        button(page, "Send").click()
    expect(problem).to_have_text("The message is too long. Attach it as a file.")
    assert chats_of(node) == []


def test_an_encoding_is_chosen_by_its_preview(site, visit, model):
    page = visit(site())
    preview = page.get_by_role("region", name="Preview")

    attach(page, {"prices.csv": b"a,b\n" * 1000 + "Привет,1\n".encode("cp1251")})
    message_box(page).fill("Read it")
    button(page, "Send").click()
    expect(page.locator("#problem")).to_contain_text("Choose the encoding of prices.csv")
    button(page, "Choose encoding").press("Enter")
    expect(preview).to_contain_text("Ïðèâåò")
    page.get_by_role("combobox", name="Encoding").select_option("windows-1251")
    expect(preview).to_contain_text("Привет")
    check_accessibility(page)
    button(page, "Attach").click()
    expect(message_box(page)).to_be_focused()
    page.keyboard.press("Enter")

    expect_turns(page, 1)
    assert "Привет" in str(model.wait().body)


def test_a_lost_reply_doubles_neither_a_message_nor_a_steer(site, visit, model):
    model.reply("Working", Silence())
    node = site()
    chat = node.chat()
    page = visit(node, chat)

    for route, text in ("**/messages", "Go"), ("**/steer", "Faster"):
        lose_replies(page, route)
        message_box(page).fill(text)
        message_box(page).press("Enter")
        expect(page.locator("#problem")).to_have_text("The server cannot be reached.")
        page.unroute(route)
        page.reload()
        expect(page.locator(".bubble .verbatim").last).to_have_text(text)
        message_box(page).press("Enter")
        expect(message_box(page)).to_have_value("")

    button(page, "Stop").click()
    expect_turns(page, 1)
    expect(page.locator(".bubble .verbatim")).to_have_text(["Go", "Faster"])
    assert len(chat.snapshot()["turns"]) == 1 and chat.snapshot()["queue"] == []


def test_a_stop_shows_can_be_forced_and_the_next_message_is_answered(site, visit, model, mcp):
    tool = Gate()
    mcp.tool("slow", lambda _: tool.released.wait(100) and "Done")
    node = site(**mcp_config(mcp.url))
    chat = node.chat()
    model.reply(Call("slow", {}))
    page = visit(node, chat)

    say(page, "Go")
    wait_until(lambda: mcp.calls)
    button(page, "Stop").dblclick()
    expect(page.get_by_text("Stopping…")).to_be_visible()
    say(page, "Something else")
    expect(page.get_by_label("Queued messages")).to_contain_text("Something else")
    check_accessibility(page)
    other = visit(node, chat)
    button(other, "Force stop").click()

    expect(page.locator("#turns").get_by_text("You said: Something else")).to_be_visible()
    expect(page.get_by_text("Stopping…")).to_be_hidden()
    tool.release()


def test_a_message_for_a_member_who_has_finished_is_held_back(site, visit, model):
    writing = Gate()
    node = site(
        http='atp_agent writer { model main; prompt "You write."; }', agent="delegate writer;"
    )
    model.reply(Call("delegate_task", {"agent": "writer", "description": "A job", "prompt": "Go"}))
    model.reply("Drafting", writing)
    model.reply("Reading", Silence())
    page = visit(node)

    say(page, "Go")
    page.get_by_label("Agent to steer").select_option(label="To writer: A job")
    message_box(page).fill("Shorter")
    writing.release()
    expect(page.locator("#problem")).to_contain_text("writer has finished")
    message_box(page).press("Enter")
    expect(page.locator("#problem")).to_contain_text("Not sent")
    expect(page.get_by_text("You steered")).to_have_count(0)

    message_box(page).press("Enter")
    expect(page.get_by_text("You steered assistant")).to_be_visible()
