"""A turn as the console shows it, and the commands that it gives."""

import pytest
from playwright.sync_api import expect

from harness.browser import button, check_accessibility, expect_turns, say
from harness.mcp import text
from scripted_model import Call, Gate, Reset, Silence, Status, Think, Usage

pytestmark = pytest.mark.browser


def test_a_refresh_and_a_second_tab_lose_and_repeat_nothing(site, visit, model):
    node = site()
    first, second = Gate(), Gate()
    model.reply("One **two", first, "** three", second, " four")
    page = visit(node)

    say(page, "Count")
    expect(page.locator(".markdown")).to_have_text("One **two")
    page.reload()
    expect(page.locator(".markdown")).to_have_text("One **two")
    first.release()
    other = visit(node)
    other.get_by_role("link", name="Count").click()
    expect(other.locator(".markdown strong")).to_have_text("two")
    second.release()

    for tab in page, other:
        expect_turns(tab, 1)
        expect(tab.locator(".markdown")).to_have_text("One two three four")
        expect(tab.locator(".bubble .verbatim")).to_have_text("Count")


def test_it_says_when_nginx_is_away_and_then_catches_up(site, visit):
    node = site()
    chat = node.chat()
    chat.ask("Before")
    page = visit(node, chat)
    expect_turns(page, 1)

    node.stop()
    expect(page.get_by_text("Reconnecting")).to_be_visible()
    node.start()
    chat.ask("After")

    expect(page.locator(".markdown")).to_have_text(["You said: Before", "You said: After"])
    expect(page.get_by_text("Reconnecting")).to_be_hidden()


def test_retracted_text_disappears(site, visit, model):
    broken, again = Gate(), Gate()
    model.reply("This stands.", Call("plan", {"plan": "Go on"}))
    model.reply("# Wrong\n\nWrong\n\nWrong\n\nWrong", broken, Reset())
    model.reply(again, "Right.")
    page = visit(site(agent="tools plan;"))
    passages = page.locator(".agent > .markdown")

    say(page, "Go")
    expect(passages.last).to_contain_text("Wrong")
    broken.release()
    expect(page.get_by_text("Trying again (2 of 3)")).to_be_visible()
    expect(passages).to_have_text(["This stands."])
    again.release()

    expect(passages).to_have_text(["This stands.", "Right."])
    expect(page.get_by_text("Trying again")).to_be_hidden()


def test_the_team_is_a_live_tree_that_can_be_steered(site, visit, model, mcp):
    def delegate(agent):
        return Call("delegate_task", {"agent": agent, "description": "A job", "prompt": "Work"})

    def lookup(request):
        request.progress("Half way")
        tool.released.wait(100)
        return text("<b>42</b>")

    tool, writing = Gate(), Gate()
    mcp.tool("lookup", lookup)
    node = site(
        http=f"""atp_mcp crm {{ url {mcp.url}; }}
            atp_agent scout {{ model main; prompt "You scout."; mcp crm; delegate clerk; }}
            atp_agent clerk {{ model main; prompt "You file."; }}
            atp_agent writer {{ model main; prompt "You write."; tools plan; }}""",
        model="price input=100 output=100; context_window 10000;",
        agent='prompt "You lead."; tools plan; delegate scout writer;',
    )
    plan = Call("plan", {"plan": "1. Ask both"})
    model.reply("Let me ask.", plan, delegate("scout"), delegate("writer"), when="You lead.")
    model.reply(Think("Where?"), Call("lookup", {"q": "x"}), delegate("clerk"), when="You scout.")
    model.reply("Filed.", when="You file.")
    model.reply("Scouted.", when="You scout.")
    model.reply("Drafting", writing, Call("plan", {"plan": "Trim it"}), when="You write.")
    model.reply("Trimmed.", when="You write.")
    model.reply("All done.", Usage(2400, 100), when="You lead.")
    page = visit(node)
    members = page.locator(".turn > .agent > .team > .member")
    scout, writer = members.first, members.last

    say(page, "Work together")
    expect(page.locator(".plan li")).to_have_text("Ask both")
    expect(scout.locator(".member")).to_contain_text("Filed.")
    expect(scout.locator(".tool summary")).to_have_text("lookupcrmHalf way")
    expect(writer).to_contain_text("Drafting")
    expect(page.get_by_text("2 members are working")).to_be_visible()
    assert scout.bounding_box()["y"] == writer.bounding_box()["y"]
    scout.get_by_text("Reasoning").click()
    scout.locator(".tool summary").click()
    expect(scout.get_by_text("Where?")).to_be_visible()
    check_accessibility(page)

    page.get_by_label("Agent to steer").select_option(label="To writer: A job")
    say(page, "Shorter")
    expect(page.get_by_text("You steered writer")).to_be_visible()
    writing.release()
    tool.release()

    expect_turns(page, 1)
    assert any("You write." in r.system and "Shorter" in r.prompt for r in model.requests)
    expect(scout.locator(".tool pre").last).to_have_text("<b>42</b>")
    expect(writer.locator(".plan")).to_contain_text("Trim it")
    expect(page.locator(".turn > .agent > *")).to_contain_text(
        ["Ask both", "Let me ask.", "Scouted.", "Shorter", "All done."]
    )
    for _ in "live", "from the snapshot":
        expect(page.get_by_role("meter")).to_have_js_property("value", 0.25)
        expect(page.locator("#cost")).to_have_text("$0.26")
        page.reload()


def test_queue_position_stop_and_retry(site, visit, model):
    node = site(http="atp_slots 1;")
    model.reply(Silence())
    blocker = node.chat("bob")
    blocker.send()
    model.wait()
    model.reply("Once upon", Silence())
    model.reply(Status(400))
    model.reply("Mended.")
    page = visit(node)

    say(page, "Never mind")
    expect(page.get_by_text("Queued at position 1")).to_be_visible()
    button(page, "Stop").click()
    expect_turns(page, 1)

    say(page, "A story")
    expect(page.get_by_text("Queued")).to_be_visible()
    blocker.cancel()
    expect(page.locator(".markdown")).to_have_text("Once upon")
    button(page, "Stop").click()
    expect(page.locator(".turn footer")).to_contain_text(["Stopped", "Stopped"])

    say(page, "Another")
    expect(page.locator(".failure")).to_be_visible()
    check_accessibility(page)
    button(page, "Retry").click()
    expect(page.locator(".markdown")).to_have_text(["Once upon", "Mended."])
    expect(page.locator(".bubble .verbatim")).to_have_text(["Never mind", "A story", "Another"])
    expect(button(page, "Retry")).to_be_hidden()


def test_a_scenario_goes_with_one_message_and_a_refused_one_is_kept(site, visit, model):
    node = site(
        location="atp_scenario brief brief.txt; client_max_body_size 1k;",
        files={"brief.txt": "One line only."},
    )
    page = visit(node)
    box = page.get_by_role("textbox", name="Message")

    page.get_by_role("checkbox", name="brief").check()
    box.fill("x" * 2000)
    button(page, "Send").click()
    expect(page.locator("#problem")).not_to_be_empty()
    expect(box).to_have_value("x" * 2000)

    say(page, "First")
    expect_turns(page, 1)
    say(page, "Second")
    expect_turns(page, 2)
    assert [request.prompt for request in model.requests] == ["First\n\nOne line only.", "Second"]


def test_a_steer_that_its_member_never_read_is_shown_to_have_gone_on(site, visit, model):
    node = site(
        http='atp_agent scout { model main; prompt "You scout."; }',
        agent='prompt "You lead."; delegate scout;',
    )
    task = Call("delegate_task", {"agent": "scout", "description": "A job", "prompt": "Work"})
    model.reply(task, when="You lead.")
    model.reply(gate := Gate(), Status(400), when="You scout.")
    page = visit(node)

    say(page, "Work together")
    page.get_by_label("Agent to steer").select_option(label="To scout: A job")
    say(page, "Shorter")
    expect(page.get_by_text("You steered scout")).to_be_visible()
    gate.release()

    expect(page.get_by_text("Your steer went to assistant, since scout had ended.")).to_be_visible()
