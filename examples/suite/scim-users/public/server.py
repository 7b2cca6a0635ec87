"""Serves the SCIM application over HTTP."""

import argparse
import json
import os
import socketserver
import sys
from http.server import BaseHTTPRequestHandler

from scim.app import App, Request


class Handler(BaseHTTPRequestHandler):
    def respond(self):
        body = self.rfile.read(int(self.headers.get("Content-Length") or 0))
        headers = {name.lower(): value for name, value in self.headers.items()}
        response = self.server.app.handle(Request(self.command, self.path, headers, body))
        payload = b"" if response.body is None else json.dumps(response.body).encode()
        self.send_response(response.status)
        self.send_header("Content-Type", "application/scim+json")
        self.send_header("Content-Length", str(len(payload)))
        for name, value in response.headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(payload)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = respond


class Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 128


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=8080)
    port = parser.parse_args().port
    token = os.environ.get("SCIM_BEARER_TOKEN") or sys.exit("Set SCIM_BEARER_TOKEN.")
    with Server(("127.0.0.1", port), Handler) as server:
        server.app = App(token)
        server.serve_forever()


if __name__ == "__main__":
    main()
