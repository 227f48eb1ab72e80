# Deliberate faults, to show that the strict layer bites. Each is a change to a copy of one file of
# the library, and takes effect when $ROUSE_STRICT_FAULT names it.
#
# fault(<name> <file> <text> <replacement> CASE <case> SAYS <regex> [BACKEND <name>])
# In the replacement, FAULT is true under this fault, and KEPT stands for the text.

# On the event route the library posts the packet itself, which is none of the layer's business.
set(by_port "attached->route != ROUTE_EVENT")
set(interrupted_read stream_close/tcp/close_after_an_interrupted_read_is_in_good_order)
set(instant_probe hazards/a_probe_that_finishes_at_once_wakes_its_read)
set(accept_race hazards/an_accept_that_beats_its_cancel_keeps_its_client)
set(interrupted_write hazards/an_interrupted_write_has_let_go_of_its_buffer)
set(lone_writer hazards/a_reset_wakes_a_lone_writer_that_has_unread_input)
set(half_close tcp_stream/shutdown_sends_the_end_with_no_further_wait)

# Cancels that lose, win or find nothing

fault(cancel_always_wins platform/win32/overlapped.c
  "    rouse_io_finish(&backend->base, operation);"
  "if (FAULT && request_of(operation)->cancelled) operation->error = ROUSE_ECANCELED;\nKEPT"
  CASE ${accept_race} SAYS "a wait did not wake")
fault(cancel_always_loses platform/win32/overlapped.c
  "    rouse_io_finish(&backend->base, operation);"
  "if (FAULT && request_of(operation)->cancelled) operation->error = 0;\nKEPT"
  CASE handover/a_listener_accepts_in_a_later_run SAYS "cancelled.status gave success")
fault(cancel_ends_the_loan platform/win32/iocp.c "    return is_receive(operation);"
  "if (FAULT) return true;\nKEPT"
  CASE ${interrupted_write} SAYS "BREACH: the buffer of WSASend was touched")
fault(not_found_means_no_packet platform/win32/receive.c "    attached->close_after_probe = rouse"
  "if (FAULT && ${by_port} && !CancelIoEx((HANDLE)socket->handle, NULL)) free(attached);\nKEPT"
  CASE hazards/a_close_may_find_its_probe_finished
  SAYS "BREACH: the OVERLAPPED of WSARecv was freed")

# Packets that come late, out of order, or not at all

fault(packet_is_never_late platform/win32/receive.c "    while (attached->probing)"
  "if (FAULT && ${by_port}) {\nrouse_iocp_dequeue(self, 0);\nattached->probing = false;\n}\nKEPT"
  CASE handover/a_close_straight_after_a_hand_over_is_in_good_order
  SAYS "BREACH: the OVERLAPPED of WSARecv was freed")
fault(next_packet_is_ours platform/win32/receive.c "    while (attached->probing)"
  "if (FAULT && ${by_port} && attached->probing) {
       rouse_iocp_dequeue(self, INFINITE);
       attached->probing = false;
   }\nKEPT"
  CASE handover/a_close_straight_after_a_hand_over_is_in_good_order
  SAYS "BREACH: the OVERLAPPED of WSARecv was freed")
fault(success_posts_no_packet platform/win32/port.c "    if (pending)"
  "if (FAULT && succeeded && route == ROUTE_PORT) pending = false;\nKEPT"
  CASE ${instant_probe} SAYS "BREACH: the OVERLAPPED of WSARecv was reused")
fault(success_always_posts platform/win32/receive.c "    return error;"
  "if (FAULT && !error) attached->probing = true;\nKEPT"
  CASE ${instant_probe} SAYS "a wait did not wake")
fault(every_provider_skips platform/win32/port.c "    WSAPROTOCOL_INFOW provider;"
  "if (FAULT) return socket->kind == OS_STREAM;\nKEPT"
  CASE ${instant_probe} SAYS "BREACH: the OVERLAPPED of WSARecv was reused")
fault(port_closes_first platform/win32/iocp.c "    while (self->outstanding)"
  "if (FAULT) self->outstanding = 0;\nKEPT"
  CASE hazards/a_run_may_end_straight_after_a_close SAYS "BREACH: the port or event of WSARecv")

# Memory that is still lent

fault(overlapped_is_touched platform/win32/overlapped.c "    CancelIoEx("
  "if (FAULT) request_of(operation)->request.overlapped.InternalHigh = 0;\nKEPT"
  CASE ${accept_race} SAYS "BREACH: the OVERLAPPED of AcceptEx was touched")
fault(probe_is_started_twice platform/win32/receive.c
  "    if (receive(backend, attached, operation, 0))"
  "if (FAULT) attached->probing = false;\nKEPT"
  CASE handover/a_parked_read_wakes_for_data_and_for_the_end
  SAYS "BREACH: the OVERLAPPED of WSARecv was reused")
fault(buffer_is_freed platform/win32/overlapped.c
  "    WSABUF data = {.len = (ULONG)size, .buf = operation->into};"
  "KEPT
   if (FAULT) {
       data.buf = memcpy(malloc(size), data.buf, size);
       int error = native_result(
           WSASend(rouse_socket_handle(operation->socket), &data, 1, NULL, 0, overlapped, NULL));
       free(data.buf);
       return error;
   }"
  CASE ${interrupted_write} SAYS "BREACH: the buffer of WSASend was freed")
fault(buffer_is_shared platform/win32/overlapped.c
  "request_of(operation)->addresses, 0, ACCEPT_ADDRESS_SIZE,\n" "FAULT ? shared_addresses : KEPT"
  CASE tcp_listener/any_number_of_tasks_may_accept_on_one_listener
  SAYS "BREACH: the buffer of AcceptEx was reused")
patch(platform/win32/overlapped.c "static int call_accept("
  "static char shared_addresses[2 * ACCEPT_ADDRESS_SIZE];\nKEPT")

# Cancelled sends

set(send_for_poll "if (FAULT && operation->kind == IO_SEND_SOME) operation->kind = IO_SEND;\nKEPT")
fault(cancelled_send_sent_nothing platform/win32/overlapped.c "    bool sends =" "${send_for_poll}"
  CASE stream_write_some/tcp/an_interrupted_write_some_resumes_with_no_byte_lost_or_doubled
  SAYS "BREACH: a send after a cancelled WSASend")
fault(cancelled_send_is_harmless platform/win32/overlapped.c "    bool sends =" "${send_for_poll}"
  CASE hazards/the_connection_survives_an_interrupted_write_some SAYS "rouse_read.*ECONNRESET")

# Resets

fault(reset_keeps_unread_data platform/win32/receive.c "    if (!attached->probing || reset"
  "reset |= FAULT;\nKEPT"
  CASE hazards/what_was_written_before_a_close_can_be_read_after_it SAYS "ECONNRESET")
fault(close_with_a_probe_pending platform/win32/receive.c "    rouse_os_socket_shutdown(socket);"
  "if (FAULT) closesocket(rouse_socket_handle(socket));\nKEPT"
  CASE ${interrupted_read} SAYS "BREACH: closesocket with WSARecv pending sends a reset")
foreach(spelling WSAECONNRESET WSAECONNABORTED WSAENETRESET ERROR_NETNAME_DELETED
        ERROR_CONNECTION_ABORTED)
  fault(${spelling}_is_no_reset platform/win32/error.c "    if (error <= 0) return error;"
    "if (FAULT && error == ${spelling}) return ROUSE_EIO;\nKEPT"
    CASE ${accept_race} SAYS "acceptor.status")
endforeach()
fault(lone_writer_hears_resets platform/libuv/poll.c "    if (!LONE_WRITER_RETRY_MS) return;"
  "if (FAULT) return;\nKEPT" BACKEND libuv CASE ${lone_writer} SAYS "a wait did not wake")

fault(every_edition_transmits platform/win32/overlapped.c "    OSVERSIONINFOEXW edition ="
  "if (FAULT) return true;\nKEPT"
  CASE stream_write_file/tcp/two_writes_may_send_different_ranges_of_one_file_at_once
  SAYS "BREACH: a workstation queues a third TransmitFile")

# Accepts, connects and datagrams

fault(no_accept_context platform/win32/overlapped.c
  "        error = native_result(setsockopt(handle,"
  "if (!FAULT) KEPT"
  CASE ${accept_race} SAYS "BREACH: .* is refused without SO_UPDATE_ACCEPT_CONTEXT")
fault(no_connect_context platform/win32/overlapped.c
  "    error = native_result(setsockopt(rouse_socket_"
  "if (FAULT) return 0;\nKEPT"
  CASE ${half_close} SAYS "BREACH: .* is refused without SO_UPDATE_CONNECT_CONTEXT")
fault(one_client_fails_the_accept platform/win32/overlapped.c
  "        return !rouse_native_concerns_one"
  "if (FAULT) return true;\nKEPT"
  CASE ${accept_race} SAYS "acceptor.status.*ECONNRESET")
# The listener would try again after a pause, so that fault takes this second defence away too.
patch(net/socket/listener.c "        if (!may_pass(rouse_os_status(error)))"
  "if (strict_fault(\"one_client_fails_the_accept\")) return error;\nKEPT")
fault(icmp_fails_a_receive platform/win32/socket_options.c "    BOOL report = FALSE;"
  "if (FAULT) return;\nKEPT" CASE udp/datagrams_go_both_ways SAYS "rouse_udp_recv.*ECONNRESET")
# Either defence is enough, so that fault takes both away.
patch(net/socket/udp.c "        if (!concerns_earlier_send(error))"
  "if (strict_fault(\"icmp_fails_a_receive\")) return error;\nKEPT")
fault(slow_refusal platform/win32/socket_options.c "    if (is_loopback)" "if (FAULT) return;\nKEPT"
  CASE ${half_close} SAYS "BREACH: without SIO_TCP_INITIAL_RTO")

# Time

fault(timeout_means_the_time_has_come platform/win32/iocp.c "    for (int batch = 0;"
  "extern int64_t assumed_now_ns;
   if (FAULT && timeout_ms && timeout_ms != INFINITE) assumed_now_ns = until_ns;\nKEPT"
  CASE hazards/a_sleep_is_never_early_though_a_wait_is SAYS "a sleep ended early")
patch(platform/win32/clock.c "int64_t rouse_os_now_ns(void) {"
  "int64_t assumed_now_ns;\nKEPT
   int64_t once_ns = assumed_now_ns;
   if (once_ns) return assumed_now_ns = 0, once_ns;")
fault(no_alarm platform/win32/alarm.c "    int64_t delay_ns =" "if (FAULT) return true;\nKEPT"
  CASE hazards/a_short_sleep_on_iocp_does_not_wait_for_the_tick SAYS "a sleep waited for the tick")

# Pipes

fault(pipe_cancel_is_instant platform/win32/handles/background.c "    for (ULONGLONG give_up ="
  "if (FAULT && !call->job) call->stage = CALL_ENDED;\nKEPT"
  CASE stream_close/overlapped/close_after_an_interrupted_read_is_in_good_order
  SAYS "BREACH: a pipe was closed before the end of ReadFile")
fault(pipe_write_is_cancelled platform/win32/handles/operations.c
  "    if (!is_send(operation)) rouse_input_is_unwanted(state);"
  "if (FAULT && is_send(operation)) rouse_call_stop(&state->out), state->out.stage = CALL_IDLE;\nKEPT"
  CASE stream_write_some/overlapped/an_interrupted_write_some_resumes_with_no_byte_lost_or_doubled
  SAYS "BREACH: a write to a pipe after a cancelled one")
