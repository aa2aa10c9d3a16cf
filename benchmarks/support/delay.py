"""A loopback proxy that makes the database seem far away, and counts the round trips to it."""

import asyncio
import multiprocessing
import time
from contextlib import contextmanager, suppress

_PROCESSES = multiprocessing.get_context("spawn")


@contextmanager
def distant(port, round_trip):
    """Yields the proxy's port, and a shared counter of round trips."""
    ours, theirs = _PROCESSES.Pipe()
    trips = _PROCESSES.RawValue("q")
    process = _PROCESSES.Process(target=_serve, args=(port, round_trip, theirs, trips))
    process.start()
    try:
        yield ours.recv(), trips
    finally:
        process.kill()
        process.join()


def _serve(port, round_trip, pipe, trips):
    async def join(client_in, client_out):
        server_in, server_out = await asyncio.open_connection("127.0.0.1", port)
        answered = asyncio.Event()
        answered.set()

        async def requests():
            while data := await client_in.read(1 << 20):
                if answered.is_set():
                    answered.clear()
                    trips.value += 1
                    # The event loop's own timers are only good to a millisecond.
                    await asyncio.to_thread(time.sleep, round_trip)
                server_out.write(data)
            server_out.close()

        async def answers():
            while data := await server_in.read(1 << 20):
                answered.set()
                client_out.write(data)

        with suppress(ConnectionError):
            await asyncio.gather(requests(), answers())

    async def main():
        listener = await asyncio.start_server(join, "127.0.0.1", 0)
        pipe.send(listener.sockets[0].getsockname()[1])
        await listener.serve_forever()

    asyncio.run(main())
