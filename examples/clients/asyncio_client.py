"""rouse-repro client -- python3 asyncio_client.py {host} {port} {timeout_ms}"""

import asyncio
import sys


async def copy(host: str, port: int, timeout_s: float) -> None:
    reader, writer = await asyncio.wait_for(asyncio.open_connection(host, port), timeout_s)
    try:
        while data := await asyncio.wait_for(reader.read(65536), timeout_s):
            sys.stdout.buffer.write(data)
    finally:
        writer.close()


try:
    asyncio.run(copy(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]) / 1000))
except (OSError, asyncio.TimeoutError) as error:
    sys.exit(f"the stream was cut off: {error!r}")
