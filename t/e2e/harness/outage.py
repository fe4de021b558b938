"""What tests of Redis's faults have in common."""

from urllib.parse import quote

from scripted_model import Gate

from .process import wait_until


def refused(chat):
    """Sends a message that must get 503, and returns the error's message."""
    reply = chat.post("messages", {"message": "Refuse me"}, status=503)
    assert int(reply.headers["Retry-After"]) > 0
    return reply.error["message"]


def send_when_served(chat, message):
    """Repeats one message, as a client would after 503. Returns the turn's id."""
    headers = {"Idempotency-Key": quote(message)}

    def attempt():
        reply = chat.post("messages", {"message": message}, headers=headers, status=(202, 503))
        return reply.status == 202 and reply.json["turn_id"]

    return wait_until(attempt, "the message to be accepted")


class HeldTurn:
    """A turn whose reader has seen the first half of its answer."""

    def __init__(self, chat, model):
        self.gate = Gate()
        model.reply("Once upon", self.gate, " a time")
        self.stream = chat.stream()
        self.id = chat.send("Tell me a story")
        self.stream.wait_text("Once upon")

    def finish(self):
        """The same stream must get the rest, with no gap, repeat or second request."""
        self.gate.release()
        turn = self.stream.turn(self.id)
        assert (turn.outcome, turn.text) == ("completed", "Once upon a time")
        assert not turn.of("agent.retry")
        return turn
