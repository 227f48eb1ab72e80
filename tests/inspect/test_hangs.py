"""Real programs are left hanging in each way, and `inspect` names each."""

from support import run_tests, state_of


def test_a_client_of_a_stopped_redis(stage):
    redis = stage.redis()
    stage.stop(redis)
    client = stage.start("redis-cli", "-p", redis.port, "GET", "key")
    entry = stage.stuck(client.pid, "peer-open", "is stopped")
    assert (entry["state"], entry["unread"], entry["unsent"]) == ("ESTABLISHED", 0, 0)
    assert entry["remote"] == f"127.0.0.1:{redis.port}" and entry["quiet_ms"] >= 2900
    assert entry["thread"] == client.pid and entry["call"] in ("read", "recvfrom")
    other = entry["other_end"]
    assert other["process"] == {"pid": redis.pid, "name": "redis-server", "stopped": True}
    assert other["unread"] == len("*2\r\n$3\r\nGET\r\n$3\r\nkey\r\n") and other["unaccepted"]
    assert f"redis-server (pid {redis.pid}, stopped)" in entry["text"]
    stage.stuck(redis.pid, "undetermined", "itself is stopped")
    assert state_of(redis.pid) == "T" and client.poll() is None


def test_an_upload_to_a_stopped_redis(stage):
    redis = stage.redis()
    stage.stop(redis)
    with open(stage.folder / "value", "wb+") as value:
        value.truncate(16 << 20)
        client = stage.start("redis-cli", "-p", redis.port, "-x", "SET", "key", stdin=value)
    entry = stage.stuck(client.pid, "write-blocked", "is stopped")
    assert entry["unsent"] > 0 and entry["other_end"]["unread"] > 0
    assert entry["call"] in ("write", "sendto") and entry["other_end"]["process"]["stopped"]


def test_clients_of_redis_over_a_unix_socket(stage):
    redis = stage.redis()
    command = ["redis-cli", "-s", stage.folder / "redis.sock"]
    accepted = stage.start(*command, "SUBSCRIBE", "news")
    accepted.stdout.readline()
    assert stage.stuck(accepted.pid, "peer-open", "neither data")["kind"] == "unix"
    stage.stop(redis)
    for client in accepted, stage.start(*command, "GET", "key"):
        other = stage.stuck(client.pid, "peer-open", "is stopped")["other_end"]
        assert other["process"]["pid"] == redis.pid
        assert other["unaccepted"] == (client is not accepted)


def test_an_upload_to_a_stopped_redis_over_a_unix_socket(stage):
    stage.stop(stage.redis())
    with open(stage.folder / "value", "wb+") as value:
        value.truncate(16 << 20)
        client = stage.start("redis-cli", "-s", stage.folder / "redis.sock", "-x", "SET", "key",
                             stdin=value)
    stage.stuck(client.pid, "write-blocked", "is stopped")


def test_a_child_whose_input_is_left_open(stage):
    report = stage.healthy(stage.program("wait_before_closing").pid, unknown=1)
    assert "close the child's stdin" in report.text and "held by cat" in report.text


def test_curl_with_half_a_reply(stage):
    server = stage.program("serve", "answer_http_in_part", "127.0.0.1")
    curl = stage.start("curl", "-s", "--noproxy", "*", f"http://127.0.0.1:{server.said}/")
    entry = stage.stuck(curl.pid, "peer-open")
    assert "poll" in entry["call"] and entry["other_end"]["process"]["pid"] == server.pid


def test_node_with_no_answer(stage):
    server = stage.program("serve", "take_request", "127.0.0.1")
    node = stage.start("node", "-e", "setInterval(() => {}, 200);"
                       f"net.connect({server.said}, '127.0.0.1').resume().write('request')")
    assert "epoll" in stage.stuck(node.pid, "peer-open")["call"]


def test_a_silent_peer_over_ipv6(stage):
    server, client = stage.pair("send_part", "read_in_a_thread", "::1")
    entry = stage.stuck(client.pid, "peer-open")
    assert entry["remote"] == f"[::1]:{server.said}" and entry["thread"] == int(client.said)


def test_a_silent_peer_with_a_dual_stack_socket(stage):
    server, client = stage.pair("send_part", "read_by_select", "::ffff:127.0.0.1")
    assert stage.stuck(client.pid, "peer-open")["other_end"]["process"]["pid"] == server.pid


def test_an_event_loop_that_waits_for_nothing_else(stage):
    stage.stuck(stage.pair("send_part", "read_by_asyncio")[1].pid, "peer-open")


def test_a_half_close_that_is_not_answered(stage):
    client = stage.pair("keep", "half_close_and_read")[1]
    assert stage.stuck(client.pid, "peer-open")["state"] == "FIN_WAIT_2"


def test_a_server_that_does_not_accept(stage):
    server, client = stage.pair("never_accept", "ask")
    stage.stuck(client.pid, "peer-open", "not even read the request")
    assert stage.stuck(server.pid, "undetermined", "does not accept")["unaccepted"]


def test_a_descendant_is_looked_at(stage):
    server = stage.program("serve", "send_part", "127.0.0.1")
    shell = stage.start("bash", "-c", f"(cat </dev/tcp/127.0.0.1/{server.said}; true); true")
    assert stage.stuck(shell.pid, "peer-open")["process"]["name"] == "cat"


def test_a_reference_that_leaked_to_a_child(stage):
    server, client = stage.pair("leak_to_a_child", "read_to_the_end")
    child = {"pid": int(server.stdout.readline()), "name": "sleep", "stopped": False}
    entry = stage.stuck(client.pid, "peer-open", "leaked reference")
    assert entry["other_end"]["process"] == child and f"sleep (pid {child['pid']})" in entry["text"]
    assert stage.stuck(server.pid, "peer-open", "leaked reference")["process"] == child


def test_an_upload_to_a_peer_that_does_not_read(stage):
    server, client = stage.pair("keep", "upload")
    stage.stuck(client.pid, "write-blocked", "stopped reading")
    stage.stuck(server.pid, "undetermined", "does not read")


def test_both_ends_write(stage):
    stage.stuck(stage.pair("echo_blindly", "upload")[1].pid, "write-blocked", "both ends")


def test_a_fin_that_lies_unread(stage):
    entry = stage.stuck(stage.pair("send_part_and_fin", "do_not_read")[1].pid, "eof-missed")
    assert (entry["state"], entry["unread"], entry["thread"]) == ("CLOSE_WAIT", 5, None)


def test_a_short_read_under_edge_triggered_epoll(stage):
    client = stage.pair("send_part_and_fin", "take_a_short_read_for_drained")[1]
    stage.stuck(client.pid, "eof-missed", "edge")


def test_a_one_shot_that_was_not_armed_again(stage):
    client = stage.pair("send_part_then_fin", "lose_the_one_shot")[1]
    assert "not armed" in stage.stuck(client.pid, "eof-missed")["text"]


def test_a_program_that_hangs_after_the_end(stage):
    client = stage.pair("send_part_then_fin", "read_it_all_and_keep_the_socket")[1]
    assert stage.stuck(client.pid, "undetermined")["possible"] == ["stuck-after-wake"]


def test_loops_that_spin(stage):
    for server, client in [("send_part_and_fin", "ignore_the_end"), ("reset", "ignore_the_end"),
                           ("take_request", "poll_without_waiting")]:
        spinner = stage.pair(server, client)[1]
        assert stage.stuck(spinner.pid, "spinning")["cpu_ms"] > 0
        stage.end(spinner)


def test_a_connect_with_no_answer(stage):
    client = stage.program("connect_to_a_full_backlog").said
    assert stage.stuck(client, "undetermined", "connecting")["state"] == "SYN_SENT"


def test_a_pipe_that_a_grandchild_holds(stage):
    parent = stage.program("forget_a_grandchild")
    entry = stage.stuck(parent.pid, "peer-open", "outlived its parent")
    assert entry["kind"] == "pipe" and entry["other_end"]["process"]["pid"] == int(parent.said)
    assert f"sleep (pid {parent.said})" in entry["text"]


def test_a_shell_that_waits_for_a_grandchild(stage):
    shell = stage.start("bash", "-c", "echo $(sleep 1000 &)")
    assert stage.stuck(shell.pid, "peer-open")["other_end"]["process"]["name"] == "sleep"


def test_node_that_waits_for_a_grandchild(stage):
    node = stage.start("node", "-e", "child_process.exec('sleep 1000 2>&- &', () => {})")
    assert stage.stuck(node.pid, "peer-open")["other_end"]["process"]["name"] == "sleep"


def test_a_pipe_that_its_reader_holds_open(stage):
    stage.stuck(stage.program("keep_the_writing_end").pid, "peer-open", "reader itself")


def test_a_pipe_that_is_full(stage):
    parent = stage.program("wait_before_reading")
    entry = stage.stuck(parent.pid, "write-blocked")
    assert entry["process"]["name"] == "yes" and entry["other_end"]["process"]["pid"] == parent.pid


run_tests(globals())
