"""A TCP proxy to the test's own PostgreSQL server that can drop the server's replies."""

import select
import socket
import socketserver
import threading
from contextlib import suppress


class _Forwarder(socketserver.BaseRequestHandler):
    def handle(self):
        proxy, client, losing = self.server, self.request, False
        with suppress(OSError), socket.create_connection(("127.0.0.1", proxy.target)) as server:
            while not proxy.down:
                for source in select.select([client, server], [], [])[0]:
                    if not (data := source.recv(65536)):
                        return
                    if source is client:
                        losing = losing or proxy.consume_mark(data)
                        server.sendall(data)
                    elif losing:
                        proxy.after_loss()
                        return
                    elif not proxy.silent:
                        client.sendall(data)


class LossyProxy(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, target):
        super().__init__(("127.0.0.1", 0), _Forwarder)
        self.target = target
        self.down = self.silent = False
        self.lost = 0
        self._mark = None
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def url(self, direct):
        return direct.replace(f":{self.target}/", f":{self.server_address[1]}/")

    def lose_answer_to(self, mark, then=lambda: None):
        """Forward the next message that contains ``mark``, then close the connection without passing on the reply."""
        self._mark, self.after_loss = mark, then

    def consume_mark(self, data):
        if found := self._mark is not None and self._mark in data:
            self._mark, self.lost = None, self.lost + 1
        return found
