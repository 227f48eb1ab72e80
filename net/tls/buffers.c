#include "net/tls/buffers.h"

#include <stdlib.h>
#include <string.h>

#include "rouse/status.h"

enum {
    /* Input starts small and grows while reads fill it, so only a busy stream pays for it. */
    INPUT_LEAST_BYTES = 4 * 1024,
    INPUT_MOST_BYTES = 128 * 1024,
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
    /* Take the memory back, so that only one of the two grows large. */
    if (output->end == 0 && size_of(&buffers->sending) == 0 &&
        buffers->sending.capacity > output->capacity)
        swap_output(buffers);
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

bool rouse_tls_buffers_renew_input(tls_buffers *buffers) {
    tls_queue *input = &buffers->input;
    if (input->end == input->capacity && input->capacity < INPUT_MOST_BYTES) {
        size_t capacity = input->capacity ? 2 * input->capacity : INPUT_LEAST_BYTES;
        unsigned char *data = malloc(capacity);
        if (data) {
            free(input->data);
            *input = (tls_queue){.data = data, .capacity = capacity};
        }
    }
    input->start = input->end = 0;
    return input->data != NULL;
}

size_t rouse_tls_buffers_next_output(tls_buffers *buffers) {
    if (size_of(&buffers->sending) == 0 && buffers->output.end > 0) swap_output(buffers);
    return size_of(&buffers->sending);
}

size_t rouse_tls_buffers_backlog(const tls_buffers *buffers) {
    return size_of(&buffers->sending) + size_of(&buffers->output);
}

void rouse_tls_buffers_free(tls_buffers *buffers) {
    free(buffers->input.data);
    free(buffers->output.data);
    free(buffers->sending.data);
}
