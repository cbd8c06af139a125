"""Runs `collscope serve`, and asks it questions."""
import http.client
import json
from contextlib import closing, contextmanager
from urllib.parse import urlsplit

import pytest

from support.harness import OPENMPI, start


class Server:
    def __init__(self, process):
        self.process = process
        line = process.stdout.readline()
        if not line:
            message = process.stderr.read()
            assert "libmicrohttpd-dev" in message
            pytest.skip("built without libmicrohttpd")
        address = urlsplit(line.strip())
        self.port, self.root = address.port, address.path

    def request(self, path, method="GET", **headers):
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=100)) as link:
            link.request(method, path, headers=headers)
            response = link.getresponse()
            return response.status, response.read().decode()

    def ask(self, question):
        status, text = self.request(f"{self.root}api/{question}")
        assert status == 200, text
        return json.loads(text)


@contextmanager
def serving(trace):
    with start(OPENMPI.collscope, "serve", trace) as process:
        try:
            yield Server(process)
        finally:
            process.terminate()
