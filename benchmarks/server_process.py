"""A `structgen serve` process on the loopback address, and a plain client for it."""

import contextlib
import http.client
import json
import re
import subprocess
import sys

CHAT = "/v1/chat/completions"


class Server:
    def __init__(self, model, threads):
        command = [sys.executable, "-m", "structgen", "serve", "--model", model, "--threads", str(threads)]
        self.process = subprocess.Popen([*command, "--port", "0"], stderr=subprocess.PIPE, text=True)
        line = self.process.stderr.readline()
        address = re.search(r"127\.0\.0\.1:(\d+)", line)
        if address is None:
            sys.exit(line + self.stop())
        self.port = int(address[1])

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        print(self.stop(), end="", file=sys.stderr)

    def stop(self):
        """Returns what the server logged."""
        self.process.terminate()
        return self.process.communicate()[1]

    @contextlib.contextmanager
    def open(self, body, path=CHAT):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=300)) as connection:
            content = json.dumps(body) if isinstance(body, dict) else body
            connection.request("GET" if body is None else "POST", path, content)
            yield connection

    def send(self, body, path=CHAT):
        with self.open(body, path) as connection:
            response = connection.getresponse()
            return response.status, response.read().decode()

    def metric(self, name):
        return float(re.search(rf"^{name} (\S+)", self.send(None, "/metrics")[1], re.MULTILINE)[1])
