"""Clients of the server in support.py: clients.py BEHAVIOUR PORT TIMEOUT_S [PATH]

Each is correct but for what its name says."""

import _socket  # `socket` takes as long to import as the rest takes to run
import os
import sys
import time

BEHAVIOUR, PORT, TIMEOUT = sys.argv[1], int(sys.argv[2]), float(sys.argv[3])
PATH = sys.argv[-1]


def connect():
    connection = _socket.socket()
    connection.settimeout({"no-timeout": None, "slow-timeout": 5}.get(BEHAVIOUR, TIMEOUT))
    connection.connect(("127.0.0.1", PORT))
    return connection


def read_byte(connection):
    try:
        byte = connection.recv(1)
    except ConnectionResetError:
        if BEHAVIOUR == "crashes":
            os.kill(os.getpid(), 9)
        raise
    if not byte and BEHAVIOUR == "sleeps":
        time.sleep(1000)
    while not byte and BEHAVIOUR == "spins":
        connection.recv(1)
    return byte


def read_reply(connection):
    size = value = b""
    while (byte := read_byte(connection)) != b"\n":
        if not byte:
            raise ConnectionError("cut off")
        size += byte
    while len(value) < int(size) and (byte := read_byte(connection)):
        value += byte
        if BEHAVIOUR == "retry-repeats":
            os.write(1, byte)
    if len(value) < int(size) and not BEHAVIOUR.startswith("short"):
        raise ConnectionError("cut off")
    if BEHAVIOUR == "retry-drops":
        os.write(1, value)
    return value.decode()


def get(connection, key):
    connection.sendall(f"get {key}\n".encode())
    return read_reply(connection)


def get_with_retry(key):
    try:
        return get(connect(), key)
    except OSError:
        return get(connect(), key)


def get_each():
    """Goes on after a timeout, and fails in the end."""
    connection, status = connect(), 0
    for key in "abc":
        try:
            print(key, "=", get(connection, key))
        except TimeoutError:
            status = BEHAVIOUR != "reuses"
            if BEHAVIOUR == "reconnects":
                connection.close()
                connection = connect()
    sys.exit(status)


def upload():
    connection = connect()
    if BEHAVIOUR == "upload-blocks":
        connection.settimeout(None)
    connection.sendall(b"put 16000000\n" + bytes(16_000_000))
    connection.settimeout(TIMEOUT)
    print(read_reply(connection))


started = time.time()
if BEHAVIOUR in ("reuses", "reuses-and-fails", "reconnects"):
    get_each()
elif BEHAVIOUR.startswith("upload"):
    upload()
elif BEHAVIOUR in ("retries", "retry-repeats", "retry-drops"):
    print(get_with_retry("a"), get_with_retry("b"))
elif BEHAVIOUR.endswith("noisy"):
    value = get_with_retry("b")
    print(time.ctime(), os.urandom(8).hex(), PORT, value, f"in {time.time() - started:.0f} s")
    print(os.getpid(), file=sys.stderr)
elif BEHAVIOUR.endswith("file"):
    with open(PATH, "x") as file:
        file.write(get(connect(), "b"))
elif BEHAVIOUR == "locks":
    os.mkdir(PATH)
    try:
        print(get(connect(), "b"))
    finally:
        os.rmdir(PATH)
else:
    connection = connect()
    print(get(connection, "a"), get(connection, "b"))
