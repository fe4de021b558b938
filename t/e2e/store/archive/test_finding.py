"""Search, export and feedback on chats that are in the archive."""

from harness.s3 import archive, is_archived

CHATS = "/workspaces/default/chats"
ANSWER = "Ride the Shinkansen. " + " ".join(f"filler{n:03}" for n in range(200)) + " Farewell"


def snippets(api, query):
    return [hit["snippet"] for hit in api.get(CHATS, params={"q": query}).data]


def test_a_search_has_its_title_and_first_words_until_it_is_revived(
    nginx, bucket, gateway, redis, model
):
    api = nginx(**bucket.config(port=gateway.port)).api()
    chat = api.chat(title="Весенняя поездка в Японию, всей семьёй")
    model.reply(ANSWER)
    chat.ask("How do I get to Kyōto?")
    chat.ask("東京の温泉")
    archive(redis, chat)
    (key,), requests = redis.keys(f"*{chat.id}*"), len(gateway.requests)

    assert snippets(api, "СЕМЬЕЙ") == [chat.data["title"]]
    for query in ("kyoto", "温泉", "shinkansen японию"):
        (snippet,) = snippets(api, query)
        assert snippet.startswith("kyoto 東京の温泉 shinkansen")
    assert snippets(api, "farewell") == []
    assert len(gateway.requests) == requests and is_archived(redis, chat)
    assert redis.call("MEMORY", "USAGE", key, "SAMPLES", 0) <= 1024

    chat.snapshot()
    assert snippets(api, "farewell")[0].endswith("filler199 Farewell")
    assert snippets(api, "kyoto") == ["How do I get to Kyōto?"]

    archive(redis, chat)
    api.delete(chat.path)
    assert snippets(api, "kyoto") == []


def test_on_request_a_search_reads_archived_chats_in_full(nginx, bucket, redis, model):
    api = nginx(**bucket.config()).api()
    chats = [api.chat() for _ in range(22)]
    for chat in (chats[0], chats[-1]):
        model.reply(ANSWER)
        chat.ask()
    archive(redis, *chats)
    query = {"q": "farewell", "archive": "true"}

    first = api.get(CHATS, params=query).json
    assert [is_archived(redis, chat) for chat in chats] == [True] * 2 + [False] * 20
    second = api.get(CHATS, params=query | {"cursor": first["next"]}).json

    assert [hit["id"] for hit in first["data"] + second["data"]] == [chats[-1].id, chats[0].id]
    assert second["data"][0]["snippet"].endswith("Farewell") and second["next"] is None


def test_it_is_rated_and_exported_and_keeps_its_feedback(nginx, bucket, redis):
    chat = nginx(**bucket.config()).chat()
    turn = chat.ask().id
    markdown = chat.get("export").text

    archive(redis, chat)
    chat.post("feedback", {"turn_id": turn, "rating": "up"})

    archive(redis, chat)
    (exported,) = chat.get("export", params={"format": "json"}).json["turns"]
    assert exported["feedback"] == {"rating": "up", "comment": None}
    assert chat.get("export").text == markdown
