"""Healthy programs, many of which look like hung ones. `inspect` names no cause for any."""

import subprocess

from support import accepts, run_tests, wait_until


def both_move(stage, server, client):
    for process in stage.pair(server, client):
        stage.healthy(process.pid, moving=1)


def test_a_download(stage):
    both_move(stage, "trickle", "read_to_the_end")


def test_a_download_with_long_pauses(stage):
    stage.healthy(stage.pair("trickle_slowly", "read_to_the_end")[1].pid, moving=1)


def test_an_upload_to_a_slow_reader(stage):
    both_move(stage, "read_slowly", "upload")


def download_under_a_rate_limit(stage):
    """curl takes a megabyte and then rests for a minute. So each test has time for just one look."""
    server = stage.program("serve", "answer_http_at_length", "127.0.0.1")
    curl = stage.start("curl", "-sv", "--noproxy", "*", "--limit-rate", "20k", "-o", "/dev/null",
                       f"http://127.0.0.1:{server.said}/", stderr=subprocess.STDOUT)
    assert any("200 OK" in line for line in curl.stdout)
    return server, curl


def test_curl_under_a_rate_limit(stage):
    assert stage.healthy(download_under_a_rate_limit(stage)[1].pid)["connections"]


def test_the_server_of_curl_under_a_rate_limit(stage):
    assert stage.healthy(download_under_a_rate_limit(stage)[0].pid)["connections"]


def test_a_pool_and_its_threaded_server(stage):
    for process in stage.pair("answer_in_a_thread", "keep_a_pool"):
        assert "pool looks like a silent peer" in stage.healthy(process.pid, idle=3).text


def test_a_pool_with_a_reader_on_each_connection(stage):
    stage.healthy(stage.pair("answer", "keep_a_pool_with_readers")[1].pid, idle=3)


def test_a_pool_whose_server_is_stopped(stage):
    server, client = stage.pair("answer", "keep_a_pool")
    stage.stop(server)
    assert "stopped" in stage.healthy(client.pid, idle=3).text


def test_a_pooled_connection_that_the_server_has_dropped(stage):
    client = stage.pair("answer_and_time_out", "keep_one_until_it_is_stale")[1]
    assert "CLOSE_WAIT" in stage.healthy(client.pid, idle=1).text


def test_a_pooled_connection_that_a_child_also_holds(stage):
    client = stage.pair("answer_in_a_thread", "keep_a_pool_and_fork")[1]
    report = stage.healthy(client.pid, idle=1)
    assert [other["pid"] for other in report["connections"][0]["also_held_by"]] == [int(client.said)]
    assert f"also by sleep (pid {client.said})" in report.text


def test_a_pooled_connection_with_unread_tls_tickets(stage):
    pem, port = stage.folder / "localhost.pem", stage.free_port()
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj",
                    "/CN=localhost", "-keyout", pem, "-out", pem], check=True, capture_output=True)
    stage.start("openssl", "s_server", "-quiet", "-cert", pem, "-accept", f"127.0.0.1:{port}",
                stdin=subprocess.PIPE, stderr=subprocess.DEVNULL)
    wait_until(lambda: accepts(port), "openssl")
    client = stage.program("connect", "keep_one_with_tickets", "127.0.0.1", port,
                           prefix=["env", f"CERTIFICATE={pem}"])
    assert stage.healthy(client.pid, idle=1)["connections"][0]["unread"] > 0


def test_a_computation_beside_an_idle_connection(stage):
    stage.healthy(stage.pair("answer", "keep_one_and_compute")[1].pid, idle=1)


def test_a_sender_that_expects_no_answer(stage):
    stage.healthy(stage.pair("read_slowly", "log_one_way")[1].pid, idle=1)


def test_the_keep_alive_agent_of_node(stage):
    server = stage.program("serve", "answer_http", "127.0.0.1")
    node = stage.start("node", "-e", "setInterval(() => {}, 1e6);"
                       f"http.get('http://127.0.0.1:{server.said}/', "
                       "{agent: new http.Agent({keepAlive: true})}, "
                       "reply => reply.resume().on('end', () => console.log()))")
    node.stdout.readline()
    stage.healthy(node.pid, idle=1)


def test_redis_with_clients_that_wait(stage):
    redis = stage.redis()
    prompt = stage.start("redis-cli", "-p", redis.port, stdin=subprocess.PIPE)
    stage.start("redis-cli", "-p", redis.port, "BLPOP", "list", 0)
    stage.start("redis-cli", "-p", redis.port, "SUBSCRIBE", "news").stdout.readline()
    stage.healthy(redis.pid, idle=3)
    stage.healthy(prompt.pid, idle=1)


def test_a_busy_client_of_a_unix_socket(stage):
    stage.redis()
    client = stage.start("redis-cli", "-s", stage.folder / "redis.sock", "-r", -1, "BLPOP", "list",
                         0.1, stdout=subprocess.DEVNULL)
    stage.healthy(client.pid, unknown=1)


def test_a_terminal_session(stage):
    server = stage.program("serve", "send_part", "127.0.0.1")
    socat = stage.start("socat", "-", f"TCP:127.0.0.1:{server.said}", stdin=subprocess.PIPE)
    socat.stdout.read(4)
    stage.healthy(socat.pid, idle=1)


def test_a_quiet_pipeline(stage):
    stage.healthy(stage.start("bash", "-c", "sleep 1000 | cat | cat").pid)


def test_a_pipeline_whose_shell_has_ended(stage):
    shell = stage.start("bash", "-c", "sleep 1000 | cat & echo $!")
    stage.healthy(int(shell.stdout.readline()))


def test_a_pipeline_with_a_slow_reader(stage):
    stage.healthy(stage.start("bash", "-c", "yes | while read -r; do sleep 0.3; done").pid)


def test_a_child_that_takes_its_time(stage):
    stage.healthy(stage.program("read_a_slow_child").pid)


def test_an_orphan_that_goes_on_writing(stage):
    stage.healthy(stage.start("bash", "-c", "(while sleep 0.3; do echo; done &) | cat").pid)


run_tests(globals())
