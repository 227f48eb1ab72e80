"""Clients and servers for rouse-repro to judge: programs.py BEHAVIOUR PORT [TIMEOUT_MS [FILE]]"""

import fcntl
import os
import select
import socket
import struct
import subprocess
import sys
import termios
import threading
import time

behaviour, port = sys.argv[1], int(sys.argv[2])
timeout_s = int(sys.argv[3]) / 1000 if len(sys.argv) > 3 else None
out = sys.stdout.buffer


def hang():
    threading.Event().wait(120)


def connect():
    return socket.create_connection(("127.0.0.1", port), timeout_s)


def copy(connection, write=out.write):
    while data := connection.recv(65536):
        write(data)


def sound():
    copy(connect())


def slow_starter():
    time.sleep(1.5)
    sound()


def half_closes_first():
    connection = connect()
    connection.sendall(b"request\n")
    connection.shutdown(socket.SHUT_WR)
    copy(connection)


def noisy():
    sys.stderr.buffer.write(b'\x1b[2J\x00\xff"<&]]>\nnot ok 9 # TODO\n' * 100000)
    sound()


def noisy_and_wrong():
    noisy()
    sys.exit(3)


def leaves_children():
    for detached in (False, True):
        child = subprocess.Popen(["sleep", "120"], start_new_session=detached)
        with open(sys.argv[4], "a") as ids:
            print(child.pid, file=ids)
    sound()


def never_connects():
    hang()


def reads_once_and_hangs():
    out.write(connect_and_keep().recv(65536))
    hang()


def connect_and_keep(kept=[]):
    kept.append(connect())
    return kept[-1]


def stop_at_a_short_read(connection, write):
    with connection, select.epoll() as poller:
        poller.register(connection, select.EPOLLIN | select.EPOLLET)
        while poller.poll() and (data := connection.recv(65536)):
            write(data)


def edge_triggered():
    stop_at_a_short_read(connect(), out.write)


def hangs_after_the_end():
    copy(connect_and_keep())
    hang()


def closes_and_hangs():
    try:
        with connect() as connection:
            copy(connection)
    finally:
        hang()


def hangs_in_its_handler():
    try:
        copy(connect_and_keep())
    except OSError:
        hang()


def reads_ahead_of_its_handler():
    """As asyncio and Node do: the socket is drained whether or not the program asks."""
    connection = connect()
    try:
        copy(connection)
    except OSError:
        connection.settimeout(None)
        copy(connection, len)
        hang()


def plays_ping_pong():
    connection = connect()
    for _ in range(3):
        connection.sendall(b"ping")
        out.write(connection.recv(65536))


def says_hello():
    connect().sendall(b"hello")
    os._exit(0)


def uploads_before_it_reads():
    connection = connect()
    connection.sendall(b"hello" + bytes(32 << 20))
    copy(connection, len)


def uploads_without_a_timeout():
    connection = connect()
    connection.settimeout(None)
    connection.sendall(bytes(32 << 20))


def polls_for_bytes():
    """As a loop around Java's available() does."""
    connection = connect()
    while True:
        if fcntl.ioctl(connection, termios.FIONREAD, bytes(4)) != bytes(4):
            out.write(connection.recv(65536))
        time.sleep(0.05)


def prints_at_the_end():
    out.write(connect().makefile("rb").read())


def copies_lines():
    out.writelines(connect().makefile("rb"))


def uploads_first():
    connection = connect()
    connection.sendall(bytes(16 << 20))
    copy(connection)


def uploads_its_stdin():
    connection = connect()
    connection.settimeout(None)
    connection.sendall(sys.stdin.buffer.read())
    connection.settimeout(timeout_s)
    copy(connection)


def uploads_all_of_its_stdin():
    upload, connection = sys.stdin.buffer.read(), connect()
    connection.sendall(upload)
    copy(connection)


def uploads_after_the_answer():
    upload, connection = sys.stdin.buffer.read(), connect()
    copy(connection)
    connection.sendall(upload[:-1])


def uploads_the_start_of_its_stdin():
    connection = connect()
    connection.sendall(sys.stdin.buffer.read(100000))
    copy(connection)


def leaves_a_gap_in_its_upload():
    upload, connection = sys.stdin.buffer.read(), connect()
    connection.sendall(upload[:65536] + b"!" + upload[131072:])
    copy(connection)


def times_out_early():
    connection = connect()
    out.write(connection.recv(65536))
    connection.settimeout(0.2)
    copy(connection)


def times_out_late():
    connection = connect()
    connection.settimeout(4 * timeout_s)
    copy(connection)


def half_closes_and_lives_on():
    try:
        with connect() as connection:
            connection.shutdown(socket.SHUT_WR)
            copy(connection)
    except OSError:
        time.sleep(2)
        raise


def has_a_typing_error():
    connect()
    prnit("connected")


def checks_the_port_first():
    connect().close()
    sound()


def keeps_a_pool():
    pool = [connect() for _ in range(3)]
    copy(pool[0])


def retry(attempts, write):
    for attempt in range(attempts, 0, -1):
        try:
            with connect() as connection:
                return copy(connection, write)
        except OSError:
            if attempt == 1:
                raise


def retries():
    retry(2, out.write)


def retries_and_prints_the_last():
    try:
        prints_at_the_end()
    except OSError:
        prints_at_the_end()


def retries_and_doubles():
    retry(2, lambda data: out.write(2 * data))


def retries_for_ever():
    retry(10000, len)


def tls_context():
    import ssl

    context = ssl.create_default_context(cafile=os.environ.get("CA"))
    context.verify_flags |= ssl.VERIFY_X509_STRICT
    context.options &= ~ssl.OP_IGNORE_UNEXPECTED_EOF  # some releases of Python set it
    return context


def starts_tls():
    context = tls_context()
    connection = connect()
    connection.sendall(b"STARTTLS\r\n")
    connection.recv(2)
    secure = context.wrap_socket(connection, server_hostname="localhost", suppress_ragged_eofs=False)
    print(secure.version(), flush=True)
    copy(secure)


def reads_tls():
    copy(tls_context().wrap_socket(connect(), server_hostname="127.0.0.1", suppress_ragged_eofs=False))


def prints_the_first_piece_of_a_reply():
    connection = connect()
    connection.sendall(b"GET / HTTP/1.0\r\n\r\n")
    out.write(connection.recv(65536))


def ignores_its_timeout():
    connection = connect()
    connection.settimeout(None)
    copy(connection)


def gives_up_on_the_fin():
    out.write(connect_and_keep().recv(65536))
    time.sleep(2.5)
    sys.exit(1)


def hides_errors():
    try:
        sound()
    except OSError:
        pass


def changes_a_byte():
    chunks = []
    copy(connect(), chunks.append)
    data = b"".join(chunks)
    out.write(data[:40] + b"!" + data[41:])


def reads_once():
    out.write(connect().recv(65536))


def babbles():
    connect_and_keep()
    while True:
        os.write(1, b"x" * 65536)
        time.sleep(0.01)


def spins_in_a_child():
    connection = connect()
    if os.fork():
        os.wait()
    while True:
        connection.recv(65536)


def crashes():
    sound()
    os.kill(os.getpid(), 11)


def listen(handle, serial=False):
    listener = socket.create_server(("127.0.0.1", port))
    kept = []
    while True:
        connection, _ = listener.accept()
        kept.append(connection)
        if serial:
            handle(connection)
        else:
            threading.Thread(target=handle, args=(connection,)).start()


def echo(connection):
    with connection:
        try:
            copy(connection, connection.sendall)
        except OSError:
            pass


def drop_reply(connection):
    with connection:
        copy(connection, lambda data: connection.sendall(data[:10]))


def die_of_errors(connection):
    try:
        copy(connection, connection.sendall)
    except OSError:
        os._exit(1)
    connection.close()


def end_with_a_reset(connection):
    copy(connection, connection.sendall)
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    connection.close()


def resetting_server():
    listen(end_with_a_reset)


def one_client_server():
    with socket.create_server(("127.0.0.1", port)) as listener:
        connection, _ = listener.accept()
    echo(connection)


def sound_server():
    listen(echo)


def serial_server():
    listen(echo, serial=True)


def leaking_server():
    listen(lambda connection: copy(connection, connection.sendall))


def one_read_server():
    listen(lambda connection: connection.sendall(connection.recv(65536)))


def edge_triggered_server():
    listen(lambda connection: stop_at_a_short_read(connection, connection.sendall))


def truncating_server():
    listen(drop_reply)


def fragile_server():
    listen(die_of_errors)


globals()[behaviour]()
