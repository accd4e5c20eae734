"""A DNS server that knows no name, and appends each one that it is asked for to a file."""

import socket
import sys
from pathlib import Path

NO_SUCH_NAME = b"\x81\x83\x00\x01\x00\x00\x00\x00\x00\x00"

with socket.socket(type=socket.SOCK_DGRAM) as server, Path(sys.argv[1]).open("a") as asked:
    server.bind(("", 53))
    while True:
        query, client = server.recvfrom(512)
        labels, at = [], 12
        while size := query[at]:
            labels.append(query[at + 1 : at + 1 + size].decode())
            at += 1 + size
        print(".".join(labels), file=asked, flush=True)
        server.sendto(query[:2] + NO_SUCH_NAME + query[12 : at + 5], client)
