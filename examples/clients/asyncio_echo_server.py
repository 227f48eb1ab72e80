"""rouse-repro server -- python3 asyncio_echo_server.py {host} {port}"""

import asyncio
import sys


async def echo(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    try:
        while data := await reader.read(65536):
            writer.write(data)
            await writer.drain()
    except OSError as error:
        print(f"a client was cut off: {error!r}", file=sys.stderr)
    finally:
        writer.close()  # sends what is buffered first


async def serve(host: str, port: int) -> None:
    server = await asyncio.start_server(echo, host, port)
    await server.serve_forever()


asyncio.run(serve(sys.argv[1], int(sys.argv[2])))
