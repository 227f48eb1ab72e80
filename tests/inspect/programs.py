"""Programs to inspect. Each prints one line once it is about to do what it is named for.

programs.py serve BEHAVIOUR HOST        prints its port, and does that with each client
programs.py connect BEHAVIOUR HOST PORT
programs.py BEHAVIOUR
"""

import contextlib
import os
import select
import socket
import struct
import subprocess
import sys
import threading
import time


def ready(line="ready"):
    print(line, flush=True)


def rest():
    time.sleep(1000)


def serve(behaviour, host):
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.create_server((host, 0), family=family, backlog=4096,
                                    dualstack_ipv6=host == "::ffff:127.0.0.1")
    ready(listener.getsockname()[1])
    kept = []
    while behaviour != "never_accept":
        kept.append(listener.accept()[0])
        globals()[behaviour](kept[-1])
    rest()


def connect(behaviour, host, port):
    global address
    address = (host.removeprefix("::ffff:"), int(port))
    peer = socket.create_connection(address)
    globals()[behaviour](peer)
    rest()


# What a server does with a client.


def keep(peer):
    pass


def send_part(peer):
    peer.sendall(b"part")


def answer(peer):
    peer.sendall(peer.recv(100))


def answer_in_a_thread(peer):
    def work():
        while request := peer.recv(100):
            peer.sendall(request)

    threading.Thread(target=work).start()


def answer_and_time_out(peer):
    answer(peer)
    time.sleep(1.2)
    peer.close()


def take_request(peer):
    peer.recv(100)


def send_part_and_fin(peer):
    peer.send(b"part", socket.MSG_MORE)
    peer.shutdown(socket.SHUT_WR)


def send_part_then_fin(peer):
    send_part(peer)
    peer.recv(1)
    time.sleep(0.3)
    peer.shutdown(socket.SHUT_WR)


def reset(peer):
    peer.recv(1)
    peer.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    peer.close()


def leak_to_a_child(peer):
    send_part(peer)
    ready(subprocess.Popen(["sleep", "1000"], pass_fds=[peer.fileno()]).pid)
    peer.close()


def echo_blindly(peer):
    while data := peer.recv(65536):
        peer.sendall(data)


def trickle(peer, pause=0.1):
    while True:
        peer.sendall(b"x")
        time.sleep(pause)


def trickle_slowly(peer):
    trickle(peer, 2)


def read_slowly(peer):
    while peer.recv(500):
        time.sleep(0.1)


def answer_http_in_part(peer):
    peer.recv(1000)
    peer.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 1000000000\r\n\r\npart")


def answer_http_at_length(peer):
    answer_http_in_part(peer)
    while True:
        peer.sendall(bytes(65536))


def answer_http(peer):
    peer.recv(1000)
    peer.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok")


# What a client does.


def read_to_the_end(peer):
    ready()
    while peer.recv(65536):
        pass


def read_in_a_thread(peer):
    reader = threading.Thread(target=peer.recv, args=(100, socket.MSG_WAITALL))
    reader.start()
    ready(reader.native_id)
    reader.join()


def read_by_select(peer):
    ready()
    while select.select([peer], [], [], 1000) and peer.recv(100):
        pass


def read_by_asyncio(peer):
    import asyncio

    async def read():
        reader, writer = await asyncio.open_connection(sock=peer)
        ready()
        await reader.read()

    asyncio.run(read())


def ask(peer):
    peer.sendall(b"request")
    read_to_the_end(peer)


def half_close_and_read(peer):
    peer.shutdown(socket.SHUT_WR)
    read_to_the_end(peer)


def upload(peer):
    ready()
    while True:
        peer.sendall(bytes(1 << 20))


def do_not_read(peer):
    select.select([peer], [], [])
    ready()


def take_a_short_read_for_drained(peer):
    loop = select.epoll()
    loop.register(peer, select.EPOLLIN | select.EPOLLET)
    ready()
    while loop.poll() and peer.recv(100):
        pass


def lose_the_one_shot(peer):
    loop = select.epoll()
    loop.register(peer, select.EPOLLIN | select.EPOLLONESHOT)
    loop.poll()
    peer.recv(100)
    peer.send(b"x")
    ready()
    loop.poll()


def read_it_all_and_keep_the_socket(peer):
    peer.recv(100)
    peer.send(b"x")
    assert not peer.recv(100)
    ready()


def ignore_the_end(peer):
    peer.send(b"x")
    ready()
    while True:
        try:
            peer.recv(100)
        except OSError:
            pass


def poll_without_waiting(peer):
    peer.setblocking(False)
    ignore_the_end(peer)


def use_once(peer):
    peer.sendall(b"request")
    peer.recv(100)
    return peer


def keep_a_pool(peer):
    global pool
    pool = [use_once(peer)] + [use_once(socket.create_connection(address)) for _ in range(2)]
    ready()


def keep_a_pool_with_readers(peer):
    keep_a_pool(peer)
    for member in pool:
        threading.Thread(target=member.recv, args=(1,)).start()
    threading.Event().wait()


def keep_a_pool_and_fork(peer):
    use_once(peer)
    ready(subprocess.Popen(["sleep", "1000"], pass_fds=[peer.fileno()]).pid)


def keep_one_until_it_is_stale(peer):
    select.select([use_once(peer)], [], [])
    ready()


def keep_one_and_compute(peer):
    use_once(peer).setblocking(False)
    ready()
    while True:
        sum(range(10000))


def keep_one_with_tickets(peer):
    import ssl

    context = ssl.create_default_context(cafile=os.environ["CERTIFICATE"])
    global secured
    secured = context.wrap_socket(peer, server_hostname="localhost")
    select.select([secured], [], [])
    ready()


def log_one_way(peer):
    peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    for _ in range(8):
        peer.sendall(b"a line\n")
    loop = select.epoll()
    loop.register(peer, select.EPOLLIN)
    ready()
    loop.poll(1000)


def ask_on_ten_thousand(peer):
    loop = select.epoll()
    crowd = [peer] + [socket.create_connection(address) for _ in range(9999)]
    for member in crowd:
        member.sendall(b"request")
        loop.register(member, select.EPOLLIN)
    ready()
    loop.poll()


# Programs with no connection.


def forget_a_grandchild():
    child = subprocess.Popen("sleep 1000 & echo $!", shell=True, stdout=subprocess.PIPE, text=True)
    ready(child.stdout.readline().strip())
    child.communicate()


def keep_the_writing_end():
    reading, writing = os.pipe()
    child = subprocess.Popen(["true"], stdout=writing)
    os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
    ready()
    os.read(reading, 1)


def wait_before_reading():
    child = subprocess.Popen(["yes"], stdout=subprocess.PIPE)
    ready()
    child.wait()


def wait_before_closing():
    child = subprocess.Popen(["cat"], stdin=subprocess.PIPE)
    ready()
    child.wait()


def read_a_slow_child():
    child = subprocess.Popen("sleep 1000; echo done", shell=True, stdout=subprocess.PIPE)
    ready()
    child.communicate()


def connect_to_a_full_backlog():
    listener = socket.create_server(("127.0.0.1", 0), backlog=0)
    first = socket.create_connection(listener.getsockname())
    client = f"import socket; socket.create_connection({listener.getsockname()})"
    ready(subprocess.Popen([sys.executable, "-Sc", client]).pid)
    rest()


def hang_on_itself():
    import fcntl

    fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH22x", b"lo", 1))  # SIOCSIFFLAGS: up
    listener = socket.create_server(("127.0.0.1", 0))
    peer = socket.create_connection(listener.getsockname())
    accepted = listener.accept()
    ask(peer)


def make_private():
    import ctypes

    ctypes.CDLL(None).prctl(4, 0)  # PR_SET_DUMPABLE
    ready()
    rest()


def take_a_strange_name():
    with open("/proc/self/comm", "wb") as name:
        name.write(b'a) "\x1b[2J\xff\n (')
    ready()
    rest()


with contextlib.suppress(ConnectionError):  # its peer is ended first
    globals()[sys.argv[1]](*sys.argv[2:])
