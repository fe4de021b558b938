"""A visitor to another site in the same nginx.

It is a process of its own, so that a busy load generator does not show as nginx's delay. It
asks for a page on a new connection every 10 ms until its input ends, and then prints the seconds
that each took, and how many were refused.
"""

import asyncio
import json
import sys
import time

PAUSE = 0.01


async def visit(port: int) -> float:
    began = time.monotonic()
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    try:
        writer.write(b"GET /static.txt HTTP/1.0\r\n\r\n")
        if b"static file" not in await asyncio.wait_for(reader.read(), 30):
            raise ConnectionError("no page came")
    finally:
        writer.close()
    return time.monotonic() - began


async def main(port: int) -> None:
    leaving = asyncio.get_running_loop().run_in_executor(None, sys.stdin.read)
    visits = []
    print("ready", flush=True)

    # No visit waits for the one before it, or a long stall would count only once.
    while not leaving.done():
        visits.append(asyncio.create_task(visit(port)))
        await asyncio.sleep(PAUSE)

    results = await asyncio.gather(*visits, return_exceptions=True)
    times = [result for result in results if isinstance(result, float)]
    print(json.dumps({"times": times, "refused": len(results) - len(times)}))


if __name__ == "__main__":
    asyncio.run(main(int(sys.argv[1])))
