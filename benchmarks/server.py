"""The live throughput and latency of `est serve` under 32 loopback clients, against batch prediction in the same run.

Both label the same dialogues, and both count customer and agent messages. Each client replays whole dialogues, and
posts one message at a time on a keep-alive connection.
"""

import json
import selectors
import socket
import subprocess
import time
from argparse import ArgumentParser
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import count, cycle
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from benchmarks.harness import EST_COMMAND, measure_seconds, print_row
from estkit import Tracker
from estkit.data.sources import SourceLoader
from estkit.types import Dialogue

CLIENT_COUNT = 32
RESPONSE_TIMEOUT_SECONDS = 30


class LoadResult(NamedTuple):
    """The latency of each request, and the wall-clock and client CPU time of the run, in seconds."""

    latencies: list[float]
    duration: float
    client_cpu_time: float


def encode_requests(dialogue: Dialogue) -> list[bytes]:
    """Return the part of each HTTP request of `dialogue` that follows the conversation id."""
    header = b"/messages HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"
    bodies = [
        json.dumps({"message_id": str(index), "role": turn.role, "text": turn.text}, ensure_ascii=False).encode()
        for index, turn in enumerate(dialogue.turns)
    ]
    return [header % len(body) + body for body in bodies]


def iter_client_requests(conversations: Iterator[tuple[int, list[bytes]]]) -> Iterator[bytes]:
    """Yield the requests of one client, which takes its next conversation from the shared `conversations`."""
    for number, requests in conversations:
        prefix = b"POST /v1/conversations/benchmark-%d" % number
        yield from (prefix + request for request in requests)


def generate_load(port: int, conversations: Iterator[tuple[int, list[bytes]]], seconds: float) -> LoadResult:
    """Run the clients for `seconds` in one thread, on raw sockets, to leave the CPU to the server."""
    with ExitStack() as stack:
        selector, latencies, send_times = stack.enter_context(selectors.DefaultSelector()), [], {}
        start_time, start_cpu_time = time.perf_counter(), time.process_time()

        def send_request(key: selectors.SelectorKey) -> None:
            send_times[key.fd] = time.perf_counter()
            key.fileobj.sendall(next(key.data[0]))

        for _ in range(CLIENT_COUNT):
            connection = stack.enter_context(socket.create_connection(("127.0.0.1", port)))
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            client_state = (iter_client_requests(conversations), bytearray())
            send_request(selector.register(connection, selectors.EVENT_READ, client_state))
        while send_times:
            if not (events := selector.select(RESPONSE_TIMEOUT_SECONDS)):
                raise TimeoutError(f"no response in {RESPONSE_TIMEOUT_SECONDS} s")
            for key, _ in events:
                response = key.data[1]
                if not (chunk := key.fileobj.recv(65536)):
                    raise ConnectionError("the server closed the connection")
                response += chunk
                header, separator, body = response.partition(b"\r\n\r\n")
                if not separator or len(body) < int(header.partition(b"content-length: ")[2].partition(b"\r")[0]):
                    continue
                if not header.startswith(b"HTTP/1.1 200") or b"idempotent-replayed" in header:
                    raise RuntimeError(f"expected a new row, got {response.decode()}")
                response.clear()
                now = time.perf_counter()
                latencies.append(now - send_times.pop(key.fd))
                if now - start_time < seconds:
                    send_request(key)
                else:
                    selector.unregister(key.fileobj)
        return LoadResult(latencies, time.perf_counter() - start_time, time.process_time() - start_cpu_time)


def measure_server(model: str, store_url: str, dialogues: Sequence[Dialogue], seconds: float) -> LoadResult:
    """Start `est serve`, warm it up, and return the result of `seconds` of load."""
    conversations = zip(count(time.time_ns()), cycle(list(map(encode_requests, dialogues))), strict=False)
    command = [*EST_COMMAND, "serve", "--port", "0", "--device", "cpu", "--ttl", "600"]
    with subprocess.Popen([*command, "--model", model, "--store", store_url], stdout=subprocess.PIPE) as server:
        try:
            port = int(server.stdout.readline().rpartition(b":")[2])
            generate_load(port, conversations, seconds / 10)
            return generate_load(port, conversations, seconds)
        finally:
            server.terminate()


def measure_batch_throughput(model: str, dialogues: Sequence[Dialogue]) -> float:
    """Return the messages per second of `Tracker.predict`, in the faster of two runs."""
    tracker = Tracker.from_pretrained(model, device="cpu")
    seconds = measure_seconds(lambda: tracker.predict(dialogues), repeat_count=2)
    return sum(len(dialogue.turns) for dialogue in dialogues) / seconds


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--from", dest="local_directory", type=Path, help="a local copy of the public corpora")
    parser.add_argument("--source", default="real:test", help="the dialogues (default: %(default)s)")
    parser.add_argument("--limit", type=int, help="the number of dialogues (default: all)")
    parser.add_argument("--model", default="default")
    parser.add_argument("--redis", metavar="URL", help="also measure this Redis store")
    parser.add_argument("--seconds", type=float, default=10, help="the duration of the load on each store")
    arguments = parser.parse_args()
    dialogues = []
    for dialogue in SourceLoader(arguments.local_directory).load(arguments.source)[: arguments.limit]:
        # Batch prediction skips the agent messages after the last customer message, so the clients do too.
        end = max((index + 1 for index, _ in dialogue.iter_customer_turns()), default=0)
        dialogues.append(Dialogue(dialogue.dialogue_id, dialogue.turns[:end]))
    batch_throughput = measure_batch_throughput(arguments.model, dialogues)
    print_row("Mode", "Messages/s", "Ratio to batch", "p50 ms", "p99 ms", "Client CPU")
    print_row("batch", f"{batch_throughput:,.0f}", "1.00", "", "", "")
    with TemporaryDirectory() as directory:
        for store_url in filter(None, [f"sqlite:///{directory}/store.sqlite3", arguments.redis]):
            result = measure_server(arguments.model, store_url, dialogues, arguments.seconds)
            throughput = len(result.latencies) / result.duration
            print_row(
                f"live, {store_url.partition(':')[0]}",
                f"{throughput:,.0f}",
                f"{throughput / batch_throughput:.2f}",
                *(f"{1000 * latency:.1f}" for latency in np.percentile(result.latencies, [50, 99])),
                f"{result.client_cpu_time / result.duration:.0%}",
            )


if __name__ == "__main__":
    main()
