"""Usage: http3_client.py PORT CA KEY. Sends each line of stdin as a request, on one connection.

A line is JSON, with `method`, `path`, and perhaps `headers` and `body`. What comes back is
printed as it arrives, as lines of JSON with the number of the request. A line `{"stop": N}`
abandons that request.
"""

import asyncio
import json
import sys

from aioquic.asyncio import QuicConnectionProtocol
from aioquic.h3.connection import H3_ALPN, ErrorCode, H3Connection
from aioquic.h3.events import HeadersReceived
from aioquic.quic.configuration import QuicConfiguration
from aioquic.quic.connection import QuicConnection

port, ca, key = sys.argv[1:]


class Client(QuicConnectionProtocol):
    def __init__(self, quic):
        super().__init__(quic)
        self.http = H3Connection(quic)

    def quic_event_received(self, event):
        for part in self.http.handle_event(event):
            if isinstance(part, HeadersReceived):
                found = {"status": int(dict(part.headers)[b":status"])}
            else:
                found = {"data": part.data.decode("latin-1")}
            print(
                json.dumps({"request": part.stream_id // 4, "end": part.stream_ended, **found}),
                flush=True,
            )

    def send(self, request):
        if "stop" in request:
            self._quic.stop_stream(request["stop"] * 4, ErrorCode.H3_REQUEST_CANCELLED)
        else:
            stream = self._quic.get_next_available_stream_id()
            headers = {":method": request["method"], ":scheme": "https", ":authority": "localhost"}
            headers |= {":path": request["path"], "authorization": f"Bearer {key}"}
            headers |= request.get("headers", {})
            body = request.get("body", "").encode()
            pairs = [(name.encode(), value.encode()) for name, value in headers.items()]
            self.http.send_headers(stream, pairs, end_stream=not body)
            if body:
                self.http.send_data(stream, body, end_stream=True)
        self.transmit()


async def main():
    configuration = QuicConfiguration(alpn_protocols=H3_ALPN, cafile=ca, server_name="localhost")
    loop = asyncio.get_running_loop()
    _, client = await loop.create_datagram_endpoint(
        lambda: Client(QuicConnection(configuration=configuration)), local_addr=("127.0.0.1", 0)
    )
    client.connect(("127.0.0.1", int(port)))
    await client.wait_connected()

    while line := await loop.run_in_executor(None, sys.stdin.readline):
        client.send(json.loads(line))
    client.close()


asyncio.run(main())
