"""Editing, asking again, queueing, rating, finding and exporting."""

import json

import pytest
from playwright.sync_api import expect

from harness import wait_until
from harness.browser import attach, button, check_accessibility, expect_turns, message_box, say
from scripted_model import Gate, Silence

pytestmark = pytest.mark.browser


def test_an_edit_keeps_its_files_and_another_model_answers_again(site, visit, model):
    node = site(
        http="""atp_model large { url @MODEL@; model scripted-large; }
            atp_agent poet { model large; }""",
        location="atp assistant poet;",
    )
    page = visit(node)
    messages = page.locator(".bubble .verbatim")

    attach(page, {"notes.txt": b"The code is 4711."})
    say(page, "Frist")
    expect_turns(page, 1)
    say(page, "Second")
    expect_turns(page, 2)
    expect(button(page, "Regenerate")).to_have_count(1)

    button(page, "Edit message").first.press("Enter")
    page.get_by_role("dialog").get_by_role("textbox").fill("First")
    check_accessibility(page)
    button(page.get_by_role("dialog"), "Send").click()
    expect(messages).to_have_text(["First"])
    expect_turns(page, 1)
    expect(message_box(page)).to_be_focused()
    assert b"4711" in model.wait(3).raw and b"Second" not in model.wait(3).raw

    model.reply("Better.")
    page.get_by_label("Model").select_option("large")
    button(page, "Regenerate").click()
    expect(page.locator(".markdown")).to_have_text(["Better."])
    page.reload()
    say(page, "Third")
    assert [model.wait(n).body["model"] for n in (4, 5)] == ["scripted-large"] * 2
    button(page, "New chat").click()
    expect(page.get_by_label("Model")).to_have_value("")


def test_an_edit_keeps_its_scenarios_unless_they_are_unticked(site, visit, model):
    node = site(location="atp_scenario brief brief.txt;", files={"brief.txt": "One line only."})
    chat = node.chat()
    chat.ask("Frist", scenarios=["brief"])
    page = visit(node, chat)
    dialog = page.get_by_role("dialog")

    for text, ticked in (("First", True), ("Second", False)):
        button(page, "Edit message").click()
        dialog.get_by_role("textbox").fill(text)
        expect(dialog.get_by_role("checkbox", name="brief")).to_be_checked()
        dialog.get_by_role("checkbox").set_checked(ticked)
        button(dialog, "Send").click()
        expect(page.locator(".markdown")).to_contain_text(f"You said: {text}")

    assert [one.prompt for one in model.requests[1:]] == ["First\n\nOne line only.", "Second"]


def test_messages_are_queued_and_withdrawn(site, visit, model):
    answer = Gate()
    model.reply("Working", answer)
    page = visit(site())
    queue = page.get_by_label("Queued messages").get_by_role("listitem")

    say(page, "First")
    message_box(page).fill("Second")
    button(page, "Queue").click()
    expect(message_box(page)).to_have_value("")
    message_box(page).fill("Third")
    message_box(page).press("Alt+Enter")
    expect(message_box(page)).to_have_value("")
    page.reload()
    expect(queue).to_contain_text(["Second", "Third"])
    button(page, "Withdraw Second").click()
    expect(message_box(page)).to_have_value("Second")
    answer.release()

    expect_turns(page, 2)
    expect(queue).to_have_count(0)
    expect(page.locator(".bubble .verbatim")).to_have_text(["First", "Third"])


def test_a_withdrawn_message_comes_back_with_its_scenarios(site, visit, model):
    node = site(location="atp_scenario brief brief.txt;", files={"brief.txt": "One line only."})
    model.reply("Working", answer := Gate())
    chat = node.chat()
    chat.send("First")
    answer.wait()
    chat.send("Second", scenarios=["brief"], if_busy="queue")
    page = visit(node, chat)

    button(page, "Withdraw Second").click()
    expect(message_box(page)).to_have_value("Second")
    answer.release()

    expect_turns(page, 1)
    expect(page.get_by_role("checkbox", name="brief")).to_be_checked()


def test_the_position_in_the_queue_counts_down(site, visit, model):
    node = site(http="atp_slots 1;")
    model.reply(Silence())
    node.chat("bob").send()
    model.wait()
    ahead = node.chat("carol")
    ahead.send()
    page = visit(node)

    say(page, "Me too")
    expect(page.get_by_text("Queued at position 2")).to_be_visible()
    expect(button(page, "Edit message")).to_have_count(0)
    ahead.cancel()
    expect(page.get_by_text("Queued at position 1")).to_be_visible()


def test_an_answer_is_rated_and_commented_on(site, visit):
    node = site()
    chat = node.chat()
    chat.ask()
    page = visit(node, chat)
    bad = button(page, "Bad answer")

    bad.press("Enter")
    button(page, "Add comment").press("Enter")
    page.keyboard.type("Too short")
    button(page, "Save").click()
    expect(button(page, "Edit comment")).to_be_focused()
    assert chat.snapshot()["turns"][0]["feedback"] == {"rating": "down", "comment": "Too short"}

    page.reload()
    expect(bad).to_have_attribute("aria-pressed", "true")
    bad.click()
    expect(bad).to_have_attribute("aria-pressed", "false")
    assert "feedback" not in chat.snapshot()["turns"][0]


def test_chats_are_found_by_what_was_said(site, visit, model):
    node = site()
    model.reply("Try a <b>crème</b> brûlée.")
    node.chat().ask("Dessert")
    node.chat().ask("Taxes")
    for number in range(21):
        node.api().chat(title=f"Café {number}")
    wait_until(lambda: node.api().get("/workspaces/default/chats", params={"q": "creme"}).data)
    page = visit(node)
    links = page.get_by_role("navigation").get_by_role("link")

    page.get_by_role("searchbox").fill("creme brulee")
    expect(links).to_have_text(["DessertTry a <b>crème</b> brûlée."])
    check_accessibility(page)
    page.get_by_role("searchbox").fill("cafe")
    expect(links).to_have_count(20)
    button(page, "More results").click()
    expect(links).to_have_count(21)
    page.get_by_role("searchbox").fill("nowhere")
    expect(page.get_by_text("No match")).to_be_visible()


def test_a_hit_opens_at_its_turn(site, phone):
    node = site()
    chat = node.chat()
    with chat.stream() as stream:
        for number in range(24):
            stream.turn(chat.send("Saffron" if number == 2 else f"Message {number}"))
    page = phone(node)

    button(page, "Show chats").tap()
    page.get_by_role("searchbox").fill("saffron")
    page.get_by_role("link", name="Saffron").tap()

    expect(page.locator("#turns").get_by_text("You said: Saffron")).to_be_in_viewport()
    expect(button(page, "Go to the latest")).to_be_visible()
    chat.ask("One more")
    expect_turns(page, 25)
    expect(page.locator(".turn", has_text="Saffron")).to_be_in_viewport()
    page.reload()
    expect(page.locator("#turns").get_by_text("You said: One more")).to_be_in_viewport()


def test_a_chat_is_renamed_exported_and_deleted_on_a_phone(site, visit):
    node = site()
    chat = node.chat()
    chat.ask("Hello")
    page = visit(node, chat)
    page.set_viewport_size({"width": 340, "height": 700})

    def choose(name):
        button(page, "Chat actions").press("Enter")
        assert min(button(page, name).bounding_box()[side] for side in ("width", "height")) >= 44
        button(page, name).click()

    def export(label):
        choose("Export chat")
        with page.expect_download() as started:
            button(page, label).click()
        return started.value.suggested_filename, started.value.path().read_text()

    choose("Rename chat")
    page.get_by_label("Title").fill("   ")
    page.keyboard.press("Enter")
    expect(page.get_by_text("A title cannot be blank.")).to_be_visible()
    page.get_by_label("Title").fill(" Greetings ")
    page.keyboard.press("Enter")
    expect(button(page, "Chat actions")).to_be_focused()

    name, text = export("Markdown")
    assert name == "Greetings.md" and "You said: Hello" in text
    name, text = export("JSON")
    assert name == "Greetings.json" and json.loads(text)["chat"]["title"] == "Greetings"

    button(page, "Chat actions").click()
    check_accessibility(page)
    button(page, "Delete chat").click()
    button(page, "Delete").click()
    expect(page.get_by_text("What shall we work on?")).to_be_visible()
    node.api().get(chat.path, status=404)
