"""A server that is far away."""

import time

from .relay import Relay


class SlowRelay(Relay):
    """Holds each request back for `delay` seconds, which a test may change."""

    def __init__(self, lab, port, delay=0):
        self.delay = delay
        super().__init__(lab, port)

    def _request(self, data, doomed):
        time.sleep(self.delay)
        return super()._request(data, doomed)
