/* What a TLS stream keeps while it is idle. */
#include "tls_fixtures.h"

#ifdef __GLIBC__
#include <malloc.h>
#endif

enum { TRANSFER_SIZE = 1024 * 1024, SMALLEST_LARGE_BUFFER = 16 * 1024 };

static size_t heap_in_use(void) {
#ifdef __GLIBC__
    return mallinfo2().uordblks;
#else
    return 0;
#endif
}

/* A skip ends the process, so it must come before the files of any certificate are made. */
static void needs_the_heap_in_use(void) {
    if (!heap_in_use()) test_skip("this allocator does not tell how much is in use");
}

static int send_much(void *stream) {
    static const char zeros[TRANSFER_SIZE];
    return rouse_write(stream, zeros, sizeof zeros);
}

static void transfer(rouse_stream *from, rouse_stream *to) {
    char piece[4096];
    rouse_scope *scope = test_scope();
    REQUIRE_OK(rouse_spawn(scope, send_much, from));
    for (size_t total = 0, count; total < TRANSFER_SIZE; total += count)
        REQUIRE_OK(rouse_read(to, piece, sizeof piece, &count));
    EXPECT_OK(rouse_scope_close(scope, 0));
}

TASK_CASE(an_idle_stream_keeps_no_large_buffer_even_in_a_read) {
    needs_the_heap_in_use();
    test_tls tls = test_tls_make(TLS1_3_VERSION);
    test_pair pair = test_tls_over(&tls, test_tcp_pair());
    EXPECT_OK(test_write_text(pair.server, "after the tickets"));
    EXPECT_READ(pair.client, "after the tickets");
    size_t before = heap_in_use();
    transfer(pair.client, pair.server);
    transfer(pair.server, pair.client);
    EXPECT(heap_in_use() < before + SMALLEST_LARGE_BUFFER);

    test_call readers[2];
    rouse_scope *scope = test_scope();
    test_start_read(scope, &readers[0], pair.client);
    test_start_read(scope, &readers[1], pair.server);
    EXPECT(heap_in_use() < before + SMALLEST_LARGE_BUFFER);
    rouse_scope_cancel(scope);
    EXPECT_OK(rouse_scope_close(scope, 0));

    /* OpenSSL has none of its own left to free either. */
    before = heap_in_use();
    EXPECT(SSL_free_buffers(rouse_tls_native(pair.client)));
    EXPECT(SSL_free_buffers(rouse_tls_native(pair.server)));
    EXPECT_EQ(heap_in_use(), before);
    test_pair_close(&pair);
    test_tls_free(&tls);
}

TASK_CASE(a_message_that_just_fills_the_small_buffer_leaves_no_large_one) {
    needs_the_heap_in_use();
    test_tls tls = test_tls_make(TLS1_3_VERSION);
    test_pair pair = test_tls_over(&tls, test_tcp_pair());
    char message[1024] = {0};
    size_t before = heap_in_use(), count;
    for (size_t size = sizeof message - 40; size <= sizeof message; size++) {
        REQUIRE_OK(rouse_write(pair.client, message, size));
        REQUIRE_OK(rouse_read(pair.server, message, size, &count));
        test_call reader;
        rouse_scope *scope = test_scope();
        test_start_read(scope, &reader, pair.server);
        EXPECT(heap_in_use() < before + SMALLEST_LARGE_BUFFER);
        rouse_scope_cancel(scope);
        EXPECT_OK(rouse_scope_close(scope, 0));
    }
    test_pair_close(&pair);
    test_tls_free(&tls);
}
