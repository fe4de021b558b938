"""What a turn shows: where things stand in it, how they ended, its pictures and its raw events."""

import pytest
from playwright.sync_api import expect

from harness.browser import PHONE, button, check_accessibility, expect_turns, say
from harness.files import ask_with, attach, grey_png
from harness.mcp import mcp_config, text, will_call
from scripted_model import Call, Finish, Gate

pytestmark = pytest.mark.browser


def test_an_answer_that_was_cut_says_why(site, visit, model):
    node = site(agent="tools plan; max_steps 2;")
    chat = node.chat()
    model.reply("Whole.")
    model.reply("Half", Finish("refusal"))
    model.reply("Half", Finish("length"))
    for _ in range(3):
        chat.ask()
    model.respond(lambda request: [Call("plan", {"plan": "More"})] if request.tools else ["So far"])
    chat.ask()

    page = visit(node, chat)

    expect_turns(page, 4)
    expect(page.locator(".cut-short")).to_have_count(3)
    expect(page.locator(".cut-short")).to_contain_text(
        ["content filter", "length limit", "limit of steps"]
    )


def test_decisions_name_their_call_and_a_refused_call_has_not_failed(site, visit, model, mcp):
    mcp.tool("break", lambda _: {**text("No."), "isError": True})
    node = site(**mcp_config(mcp.url, "approve echo;"))
    chat = node.chat()
    will_call(model, *(Call("echo", {"to": name}) for name in ("ann", "bob", "cy")), "break")
    stream = chat.stream()
    chat.send()
    stream.wait("approval.request", count=3)
    stream.wait("agent.tool.complete", is_error=True)
    ann, bob, _ = (event.data["approval_id"] for event in stream.events.of("approval.request"))
    page = visit(node, chat)
    expect(page.locator(".request")).to_have_count(3)

    chat.post("approval", {"approval_id": bob, "approve": False, "reason": "Not him"})
    chat.post("approval", {"approval_id": ann, "approve": True})
    expect(page.get_by_role("img", name="Done")).to_be_visible()
    chat.cancel()

    for _ in "live", "from the snapshot":
        expect_turns(page, 1)
        expect(page.locator(".turn .note")).to_have_text(
            [
                "You denied echo (bob) · Not him",
                "You approved echo (ann)",
                "The request to allow echo (cy) ended unanswered.",
            ]
        )
        marks = page.locator(".mark").evaluate_all("all => all.map((mark) => mark.ariaLabel)")
        assert marks == ["Done", "Denied", "Stopped", "Failed"]
        expect(page.locator(".tool .hint")).to_have_text(
            ["ann", "Denied · bob", "Stopped · cy", ""]
        )
        page.reload()


def test_a_turn_with_nobody_to_ask_is_not_told_as_the_persons_refusal(site, visit, model, mcp):
    node = site(**mcp_config(mcp.url, "approve echo;"))
    chat = node.chat()
    will_call(model, "echo")
    page = visit(node, chat)
    chat.send(interactive=False)

    for _ in "live", "from the snapshot":
        expect_turns(page, 1)
        note = page.locator(".turn .note")
        expect(note).to_have_text("Nobody could be asked about echo in this turn.")
        expect(page.get_by_role("img", name="Not answered")).to_be_visible()
        page.reload()


def test_only_a_tools_own_error_is_marked_as_failed(site, visit, model, mcp):
    mcp.tool("break", lambda _: {**text("The work was stopped by a strike."), "isError": True})
    config = mcp_config(mcp.url, "approve echo;")
    chat = (node := site(**config, location="atp_wait_time 1s;")).chat()
    will_call(model, "break", "absent", "echo")
    page = visit(node, chat)
    chat.send()

    for _ in "live", "from the snapshot":
        expect_turns(page, 1)
        for name, mark in (("break", "Failed"), ("absent", "Not run"), ("echo", "Not answered")):
            row = page.locator(".tool", has_text=name)
            expect(row.get_by_role("img")).to_have_accessible_name(mark)
        page.reload()


def test_a_member_that_waits_for_the_person_is_not_working(site, visit, model, mcp):
    node = site(
        http=f"""atp_mcp crm {{ url {mcp.url}; approve echo; }}
            atp_agent scout {{ model main; prompt "You scout."; mcp crm; }}""",
        agent="delegate scout;",
    )
    model.reply(Call("delegate_task", {"agent": "scout", "description": "Job", "prompt": "Work"}))
    model.reply(Call("echo"))
    model.reply(working := Gate(), "Scouted.")
    page = visit(node)
    mark = page.locator(".member > summary .mark")

    say(page, "Go")
    expect(mark).to_have_accessible_name("Waiting for you")
    button(page, "Approve").click()
    expect(mark).to_have_accessible_name("Working")
    working.release()
    expect(mark).to_have_accessible_name("Done")


def test_a_steer_stays_between_what_came_before_it_and_its_answer(site, visit, model):
    node = site()
    chat = node.chat()
    model.reply("One 😀", first := Gate(), " two.\n\nThree.", second := Gate())
    model.reply("Shorter.", third := Gate())
    page = visit(node, chat)
    parts = page.locator(".turn > .agent > *")
    before, steer = "One 😀 two.Three.", "You steered assistantBe short"

    chat.send()
    expect(parts).to_have_text(["One 😀"])
    chat.post("steer", {"text": "Be short"})
    expect(parts).to_have_text(["One 😀", steer])
    first.release()
    expect(parts).to_have_text([before, steer])
    second.release()
    expect(parts).to_have_text([before, steer, "Shorter."])
    third.release()

    for _ in "live", "from the snapshot":
        expect_turns(page, 1)
        expect(parts).to_have_text([before, steer, "Shorter."])
        page.reload()


def test_progress_follows_its_last_line_until_the_reader_scrolls_up(site, visit, model, mcp):
    gates = [Gate() for _ in range(3)]

    def build(request):
        for part, gate in enumerate(gates):
            request.progress("\n".join(f"Part {part}, line {line}" for line in range(40)))
            gate.released.wait(100)
        return text("Built")

    mcp.tool("build", build)
    will_call(model, "build")
    page = visit(site(**mcp_config(mcp.url)))
    box = page.locator(".tool pre", has_text="Part 0")

    say(page, "Go")
    page.locator(".tool summary").click()
    gates[0].release()
    expect(box).to_contain_text("Part 1, line 39")
    end = box.evaluate("box => box.scrollHeight - box.clientHeight")
    assert end > 0
    expect(box).to_have_js_property("scrollTop", end)

    box.press("Home")
    expect(box).to_have_js_property("scrollTop", 0)
    gates[1].release()
    expect(box).to_contain_text("Part 2, line 39")
    gates[2].release()
    expect_turns(page, 1)
    expect(box).to_be_focused()
    expect(box).to_have_js_property("scrollTop", 0)


def test_an_attached_picture_is_shown_and_can_be_enlarged(site, visit):
    node = site()
    chat = node.chat()
    picture = attach(chat, grey_png(900, 1200), "Scan.PNG", "image/png")
    ask_with(chat, attach(chat, b"Only text.", "text.png"), picture)
    page = visit(node, chat)
    page.set_viewport_size(PHONE)
    thumbnail, large = button(page, "Enlarge Scan.PNG"), page.get_by_role("dialog").locator("img")

    thumbnail.press("Enter")
    expect(large).to_have_js_property("naturalWidth", 900)
    box = large.bounding_box()
    assert thumbnail.bounding_box()["width"] < box["width"] == PHONE["width"]
    assert box["height"] / box["width"] == pytest.approx(4 / 3, 0.01)
    page.get_by_label("Actual size").press("Space")
    expect(large).to_have_js_property("width", 900)
    check_accessibility(page)
    page.keyboard.press("Escape")

    expect(thumbnail).to_be_focused()
    expect(page.locator(".file img")).to_have_count(1)


def test_raw_events_are_filtered_by_their_text_and_rest_in_a_hidden_tab(site, visit, model):
    def set_hidden(hidden):
        page.evaluate(
            """(value) => {
                Object.defineProperty(document, 'hidden', { value, configurable: true });
                document.dispatchEvent(new Event('visibilitychange'));
            }""",
            hidden,
        )

    node = site()
    chat = node.chat()
    model.reply('A "Zebra" here')
    chat.ask("First")
    page = visit(node, chat)
    rows = page.locator("#event-list li")

    with page.expect_request("**/events?after=0") as stream:
        button(page, "Raw events").click()
    expect(rows.last).to_contain_text("turn.completed")
    with page.expect_event("requestfailed", lambda request: request == stream.value):
        set_hidden(True)
    chat.ask("Second")
    set_hidden(False)
    expect(rows.locator(".seq")).to_have_text([str(event.seq) for event in chat.events()])

    page.get_by_placeholder("Filter").fill('delta "zebra"')
    expect(rows.locator("code")).to_have_text(["agent.text.delta"])
    page.get_by_placeholder("Filter").fill("giraffe")
    expect(page.get_by_text("No event matches.")).to_be_visible()
