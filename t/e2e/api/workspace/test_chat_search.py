"""The chat list in pages, and the search over it."""

import re
from pathlib import Path

import pytest

from harness import ROOT, wait_until
from harness.files import stored
from harness.redis_setups import Cluster
from scripted_model import Call, Gate, Think

CHATS = "/workspaces/default/chats"


def search(api, query, **params):
    return api.get(CHATS, params={"q": query, **params}).data


def found(api, query):
    return [hit["id"] for hit in search(api, query)]


def one_hit(api, query):
    """A turn is found a moment after its end."""
    (hit,) = wait_until(lambda: search(api, query))
    return hit


def pages(api, **params):
    cursor = {}
    while True:
        page = api.get(CHATS, params=params | cursor).json
        yield [chat["id"] for chat in page["data"]]
        if page["next"] is None:
            return
        cursor = {"cursor": page["next"]}


def key_of(redis, chat):
    (key,) = redis.keys(f"*}}:{chat.id}")
    return key


def test_pages_have_each_chat_once_while_chats_come_and_go(api):
    chats = [api.chat() for _ in range(6)][::-1]
    ids = [chat.id for chat in chats]

    assert list(pages(api, limit=3)) == [ids[:3], ids[3:]]
    assert list(pages(api, q=" ")) == [ids]
    assert list(api.get(CHATS).json) == ["data"]

    paging = pages(api, limit=2)
    assert next(paging) == ids[:2]
    api.delete(chats[1].path)
    api.chat()
    assert list(paging) == [ids[2:4], ids[4:]]


@pytest.mark.parametrize(
    "query", ["limit=0", "limit=101", "limit=x", "cursor=1", "q=%ff", "q=" + "a" * 256]
)
def test_a_bad_argument_is_named(api, query):
    assert query.partition("=")[0] in api.get(f"{CHATS}?{query}", status=422).error["message"]


def test_titles_messages_steers_and_answers_are_found_on_any_node(nginx, model):
    node = nginx(agent="tools plan;")
    api = nginx().api()
    chat, other = node.chat(), node.chat()
    chat.api.put(chat.path, {"title": "Holiday plans"})
    other.ask("Something else about Lisbon")
    model.reply(Think("Pondering"), Call("plan", {"plan": "Scheming"}), gate := Gate())
    model.reply("Take tram 28 to ", "the Alf", "ama district.")
    first = chat.send("What should I see\nin Lisbon?")
    gate.wait()
    chat.post("steer", {"text": "I dislike museums"})
    gate.release()
    chat.wait(first)
    second = chat.ask("And in Porto?").id

    for query, snippet, turn in [
        ("porto", "And in Porto?", second),
        ("holiday", "Holiday plans", None),
        ("should", "What should I see in Lisbon?", first),
        ("museum", "I dislike museums", first),
        ("alfama", "Take tram 28 to the Alfama district.", first),
        ("28, Holiday DISTRICT porto", "Take tram 28 to the Alfama district.", first),
    ]:
        hit = one_hit(api, query)
        assert (hit.pop("snippet"), hit.pop("turn_id")) == (snippet, turn)
        assert hit == api.get(chat.path).data

    assert found(api, "lisbon") == [other.id, chat.id]
    assert list(pages(api, q="lisbon", limit=1)) == [[other.id], [chat.id]]
    for query in ["pondering", "scheming", "alfama else", "%.*", "portos", "3"]:
        assert found(api, query) == [], query

    api.put(chat.path, {"title": "Travel"})
    assert (found(api, "holiday"), found(api, "travel")) == ([], [chat.id])


def test_any_script_is_found_whatever_its_case_and_accents(api, model):
    cases = {
        "Une crème brûlée": "CREME brulee",
        "Ein Cafe in der Straße": "café STRASSE",
        "Новогодняя Ёлка": "елка",
        "Η ΟΔΌΣ μας": "οδος",
        "İSTANBUL Łódź": "istanbul lodz",
        "明日は東京タワーに行きます": "東京 ﾀﾜｰ",
        "我们去北京烤鸭店": "鸭",
        "서울에서 만나요": "서울",
        "مَرْحَبًا بالعالم": "مرحبا",
        "नमस्ते दुनिया": "दुनिया",
        "ฉันชอบกินข้าวผัด": "ข้าว",
        "Tiếng Việt 🚀": "tieng 🚀",
        "Templates in C++": "c++",
    }
    for text, query in cases.items():
        said, titled = api.chat(), api.chat(title=text)
        model.reply(text)
        said.ask()

        wait_until(lambda query=query: len(search(api, query)) > 1)
        hits = [(hit["id"], hit["snippet"]) for hit in search(api, query)]
        assert hits == [(titled.id, text), (said.id, text)]


def test_letters_that_share_their_last_byte_are_told_apart(api, chat, model):
    api.put(chat.path, {"title": "Letters"})
    model.reply("αб")
    chat.ask("α")

    assert one_hit(api, "б")["snippet"] == "αб"
    assert found(api, "бб") == []


def test_a_word_at_the_end_of_a_long_message_has_its_snippet(api, chat):
    chat.ask("Plenty of straw. " * 20_000 + "The Needle lies here. " + "More straw. " * 50)

    snippet = one_hit(api, "needle")["snippet"]

    assert "straw. The Needle lies here. More" in snippet
    assert snippet[0] == snippet[-1] == "…" and len(snippet) <= 162


def test_a_long_run_is_kept_whole_unless_it_is_encoded_data(api, chat, redis):
    chat.ask("c0ffee" + "0f" * 5000 + " " + "字" * 1000 + "終")

    assert one_hit(api, "c0ffee 終")["id"] == chat.id
    assert redis.call("STRLEN", f"{key_of(redis, chat)}:words") < 3400


def test_a_chat_with_too_many_words_goes_on_and_keeps_the_first(api, chat, redis, model):
    model.reply("Noted")
    chat.ask(" ".join(f"word{n}" for n in range(40_000)))
    assert chat.ask("More").outcome == "completed"
    redis.wait_settled()

    assert "word20000 " in one_hit(api, "word20000")["snippet"]
    assert redis.call("STRLEN", f"{key_of(redis, chat)}:words") <= 256 * 1024


def test_only_what_is_the_users_and_served_here_is_found(nginx):
    node = nginx(
        http="atp_agent other { model main; }",
        server="location /other/ { atp other; atp_key_file atp.keys; }",
    )
    api, elsewhere = node.api(), node.api(prefix="/other")
    work = api.post("/workspaces", {"name": "Work"}).data["id"]
    chats = [api.chat(), elsewhere.chat(), node.chat("bob"), api.chat(work)]
    for chat in chats:
        chat.ask("Marmalade")

    for chat in chats[:3]:
        assert one_hit(chat.api, "marmalade")["id"] == chat.id
    assert list(pages(api, limit=1)) == [[chats[0].id]]


def test_the_words_are_charged_and_go_with_their_chat(nginx, redis):
    node = nginx(
        server="location /brief/ { atp assistant; atp_key_file atp.keys; atp_chat_ttl 1s; }"
    )
    api = node.api()
    api.chat()
    before = stored(redis)
    chat = api.chat()
    chat.ask("Marmalade")
    redis.wait_settled()
    key = key_of(redis, chat)
    assert "marmalade " in redis.call("GET", f"{key}:words")

    # a message with the same letters takes the same room but for its words
    sizes = []
    for text in (" ".join(f"w{n:04}" for n in range(1000)),) * 2:
        start, words = stored(redis), redis.call("STRLEN", f"{key}:words")
        chat.ask(text)
        redis.wait_settled()
        sizes.append((stored(redis) - start, redis.call("STRLEN", f"{key}:words") - words))
    (first, new_words), (again, no_words) = sizes
    assert new_words > 6000 and no_words == 0
    assert first - again == pytest.approx(new_words, abs=500)

    api.delete(chat.path)
    assert found(api, "marmalade") == redis.keys("*:words") == []
    wait_until(lambda: stored(redis) == before)

    node.api(prefix="/brief").chat().ask("Marmalade")
    wait_until(lambda: redis.keys("*:words"))
    wait_until(lambda: not redis.keys("*:words"))


def test_ten_thousand_chats_answer_quickly_with_short_scripts(node, api, redis, model):
    oldest = api.chat(title="Étude")
    oldest.ask("Where is the Needle?")
    model.reply((ROOT / "docs/guarantees.md").read_text()[:1300])
    sample = api.chat(title="Une conversation très ordinaire")
    sample.ask("Straw")
    redis.wait_settled()

    (index,) = redis.keys("*:chats:*")
    copies = """
        local key, index, first = ARGV[1], ARGV[2], tonumber(ARGV[3])
        local prefix, id = key:match('^(.*){c%d+}:(.*)$')
        local digits, parts = '0123456789abcdefghjkmnpqrstvwxyz', redis.call('KEYS', key .. '*')
        local function digit(n) return digits:sub(n + 1, n + 1) end
        for n = first, 9999 do
            local partition = n % 64
            local copy = id:sub(1, 14) .. string.format('z%013d', n)
                         .. digit(math.floor(partition / 32)) .. digit(partition % 32)
            for _, part in ipairs(parts) do
                redis.call('COPY', part,
                           prefix .. '{c' .. partition .. '}:' .. copy .. part:sub(#key + 1))
            end
            redis.call('ZADD', index, 0, copy)
        end"""
    redis.call("EVAL", copies, 0, key_of(redis, sample), index, 2)
    assert redis.call("ZCARD", index) == 10_000
    redis.call("CONFIG", "SET", "slowlog-log-slower-than", 10_000)

    def processor_time():
        """Of nginx and Redis together. Unlike the clock, it does not count other tests' work."""
        (own,) = re.findall(r"process_id:(\d+)", redis.call("INFO", "server"))
        stats = [Path(f"/proc/{pid}/schedstat").read_text() for pid in (own, *node.workers)]
        return sum(int(text.split()[0]) for text in stats) / 1e9

    def is_quick(params, expected):
        redis.call("SLOWLOG", "RESET")
        start = processor_time()
        assert len(api.get(CHATS, params=params).data) == expected
        elapsed, slow = processor_time() - start, redis.call("SLOWLOG", "LEN")
        print(params, f"{elapsed * 1000:.0f} ms, {slow} slow scripts")
        return elapsed < 0.2 and slow == 0

    for params, expected in [
        ({"limit": 100}, 100),
        ({"q": "straw"}, 20),
        ({"q": "needle"}, 1),
        ({"q": "etude"}, 1),
        ({"q": "nowhere"}, 0),
    ]:
        # The slow log goes by the clock, so it needs one run in which Redis is not held up.
        assert any(is_quick(params, expected) for _ in range(10)), params
    assert found(api, "needle") == [oldest.id]


def test_turns_that_an_edit_replaced_are_not_found(api, chat, redis):
    api.put(chat.path, {"title": "Fruit"})
    first, second, _ = (chat.ask(text).id for text in ("Apples", "Pears and plums", "Quinces"))
    edit = chat.ask("Only plums", replaces=second).id
    redis.wait_settled()

    assert found(api, "pears") == found(api, "quinces") == []
    assert [one_hit(api, word)["turn_id"] for word in ("apples", "plums")] == [first, edit]

    chat.ask("Figs", replaces=first)
    redis.wait_settled()
    assert [found(api, word) for word in ("apples", "plums", "figs")] == [[], [], [chat.id]]


def test_a_fork_is_found_by_what_it_inherited(api, chat, redis):
    fork = api.chat()
    chat.ask("Apples and Pears")
    chat.post("fork", {"destination_chat_id": fork.id})
    api.delete(chat.path)
    fork.ask("Figs", replaces=fork.ask("Plums").id)
    redis.wait_settled()

    hit = one_hit(api, "figs pears")
    assert (hit["id"], hit["snippet"], hit["turn_id"]) == (fork.id, "apples and pears", None)


def test_a_search_reaches_every_primary_of_a_cluster(lab, nginx):
    api = nginx(redis=Cluster(lab).directives).api()
    chats = [api.chat() for _ in range(12)]
    for chat in chats:
        chat.ask("Marmalade")

    wait_until(lambda: found(api, "said marmalade") == [chat.id for chat in reversed(chats)])
