"""`structgen serve` as a process of its own."""

import contextlib
import re
import signal
import socket
import subprocess
import sys

from tests.server.support import TEXT, Address, eventually, finish

ENDLESS = {"prompt": "1, 2, 3,", "logit_bias": {"0": -100, "2": -100}}


def command(model_path, *options):
    return [sys.executable, "-m", "structgen", "serve", "--model", str(model_path), "--threads", "1", *options]


@contextlib.contextmanager
def started(model_path, *options):
    with subprocess.Popen(command(model_path, "--port", "0", *options), stderr=subprocess.PIPE, text=True) as process:
        try:
            line = process.stderr.readline()
            address = re.search(r"http://127\.0\.0\.1:(\d+)/v1", line)
            assert address, line
            yield process, Address(int(address[1]))
        finally:
            process.kill()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_sigterm_lets_running_requests_finish(model_path):
    with started(model_path) as (process, server):
        running = server.open(TEXT, ENDLESS | {"max_tokens": 60})
        eventually(lambda: server.metric("structgen_running"))
        process.send_signal(signal.SIGTERM)
        eventually(lambda: not is_listening(server.port))
        assert finish(running).data["usage"]["completion_tokens"] == 60
        assert (process.wait(30), process.stderr.read()) == (0, "")


def test_those_that_outlast_the_drain_are_told(model_path):
    with started(model_path, "--drain-timeout", "0") as (process, server):
        whole, streamed = (server.open(TEXT, ENDLESS | {"stream": stream}) for stream in (False, True))
        eventually(lambda: server.metric("structgen_running") == 2)
        process.send_signal(signal.SIGTERM)
        assert finish(whole).status == 503
        assert "shut down" in finish(streamed).events[-1]["error"]["message"]
        assert (process.wait(30), process.stderr.read()) == (0, "")


def test_a_taken_port_is_reported_before_the_model_is_loaded():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        ended = subprocess.run(command("absent.gguf", "--port", port), capture_output=True, text=True)
    assert ended.returncode == 2
    assert ended.stderr.startswith(f"error: cannot listen on 127.0.0.1 port {port}")
