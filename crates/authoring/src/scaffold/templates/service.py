"""The service behind plugin.json. Change `invoke`, and the contract's schemas with it."""

import json
import os
import socketserver
from http.server import BaseHTTPRequestHandler
from typing import Any

Json = dict[str, Any]


def invoke(parameters: Json) -> Json:
    """Do the work. To fail, return a reason such as {"error": "device offline"}."""
    return {"status": "success", "data": {"words": len(parameters["text"].split())}}


class Endpoints(BaseHTTPRequestHandler):
    """GET is the health endpoint, and POST is a call that has passed `input_schema`."""

    protocol_version = "HTTP/1.1"
    wbufsize = -1  # Each reply leaves in one piece.

    def do_GET(self) -> None:
        self.reply({})

    def do_POST(self) -> None:
        call = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.reply(invoke(call["parameters"]))

    def reply(self, message: Json) -> None:
        body = json.dumps(message).encode()
        self.send_response_only(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def address_string(self) -> str:
        return "host"  # The peer of a Unix socket has no address to log.


socketserver.TCPServer.request_queue_size = 128
if socket := os.environ.get("PLUGIN_SOCKET"):  # With "protocol": "container"
    socketserver.ThreadingUnixStreamServer(socket, Endpoints).serve_forever()
else:  # With "protocol": "http"
    address = ("127.0.0.1", int(os.environ["PORT"]))
    socketserver.ThreadingTCPServer(address, Endpoints).serve_forever()
