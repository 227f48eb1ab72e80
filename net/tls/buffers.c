#include "net/tls/buffers.h"

#include <openssl/ssl.h>
#include <stdlib.h>
#include <string.h>

#include "rouse/status.h"

enum {
    /* A write's batch of four records, with room for their headers and tags. */
    BATCH_BYTES = 66 * 1024,
    /* Far above a write's batch. It stops a peer that asks for replies and never reads them. */
    OUTPUT_LIMIT_BYTES = 1024 * 1024
};

static const char method_name[] = "rouse";

static size_t size_of(const tls_queue *queue) {
    return queue->end - queue->start;
}

static int give_input(BIO *bio, char *buffer, size_t capacity, size_t *count) {
    tls_queue *input = &((tls_buffers *)BIO_get_data(bio))->input;
    BIO_clear_retry_flags(bio);
    *count = size_of(input) < capacity ? size_of(input) : capacity;
    if (*count == 0) {
        BIO_set_retry_read(bio);
        return 0;
    }
    memcpy(buffer, input->data + input->start, *count);
    input->start += *count;
    return 1;
}

static int make_room(tls_queue *queue, size_t size) {
    if (size <= queue->capacity - queue->end) return 0;
    if (size > OUTPUT_LIMIT_BYTES - queue->end) return ROUSE_ETOOBIG;
    size_t capacity = queue->end + (size > queue->end ? size : queue->end);
    /* A full record is probably the first of a batch, and growing in steps would copy it. */
    if (size > SSL3_RT_MAX_PLAIN_LENGTH && capacity < BATCH_BYTES) capacity = BATCH_BYTES;
    if (capacity > OUTPUT_LIMIT_BYTES) capacity = OUTPUT_LIMIT_BYTES;
    unsigned char *data = realloc(queue->data, capacity);
    if (!data) return ROUSE_ENOMEM;
    queue->data = data;
    queue->capacity = capacity;
    return 0;
}

static void swap_output(tls_buffers *buffers) {
    tls_queue spent = {.data = buffers->sending.data, .capacity = buffers->sending.capacity};
    buffers->sending = buffers->output;
    buffers->output = spent;
}

static int take_output(BIO *bio, const char *data, size_t size, size_t *count) {
    tls_buffers *buffers = BIO_get_data(bio);
    tls_queue *output = &buffers->output;
    BIO_clear_retry_flags(bio);
    int status = make_room(output, size);
    if (status) {
        buffers->failure = status;
        return 0;
    }
    if (size) memcpy(output->data + output->end, data, size);
    output->end += size;
    *count = size;
    return 1;
}

static long control(BIO *bio, int command, long number, void *pointer) {
    (void)bio, (void)number, (void)pointer;
    return command == BIO_CTRL_FLUSH;
}

BIO_METHOD *rouse_tls_buffers_method(void) {
    BIO_METHOD *method = BIO_meth_new(BIO_TYPE_SOURCE_SINK, method_name);
    if (!method) return NULL;
    (void)BIO_meth_set_read_ex(method, give_input);
    (void)BIO_meth_set_write_ex(method, take_output);
    (void)BIO_meth_set_ctrl(method, control);
    return method;
}

tls_buffers *rouse_tls_buffers_of(BIO *bio) {
    return bio && strcmp(BIO_method_name(bio), method_name) == 0 ? BIO_get_data(bio) : NULL;
}

static void free_large_input(tls_buffers *buffers) {
    if (buffers->input.data != buffers->small_input) free(buffers->input.data);
    buffers->input = (tls_queue){.data = buffers->small_input, .capacity = TLS_SMALL_INPUT_BYTES};
}

void rouse_tls_buffers_renew_input(tls_buffers *buffers, bool is_inside_record) {
    tls_queue *input = &buffers->input;
    input->start = input->end = 0;
    if (is_inside_record && input->capacity == BATCH_BYTES) return;
    free_large_input(buffers);
    unsigned char *large = is_inside_record ? malloc(BATCH_BYTES) : NULL;
    if (large) *input = (tls_queue){.data = large, .capacity = BATCH_BYTES};
}

void rouse_tls_buffers_release_input(tls_buffers *buffers) {
    if (size_of(&buffers->input) == 0) free_large_input(buffers);
}

void rouse_tls_buffers_release_output(tls_buffers *buffers) {
    if (rouse_tls_buffers_backlog(buffers)) return;
    free(buffers->output.data);
    free(buffers->sending.data);
    buffers->output = buffers->sending = (tls_queue){0};
}

size_t rouse_tls_buffers_next_output(tls_buffers *buffers) {
    if (size_of(&buffers->sending) == 0 && buffers->output.end > 0) swap_output(buffers);
    return size_of(&buffers->sending);
}

size_t rouse_tls_buffers_backlog(const tls_buffers *buffers) {
    return size_of(&buffers->sending) + size_of(&buffers->output);
}

void rouse_tls_buffers_free(tls_buffers *buffers) {
    free_large_input(buffers);
    free(buffers->output.data);
    free(buffers->sending.data);
}
