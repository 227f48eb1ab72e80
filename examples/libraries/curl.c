/* Downloads URLs side by side with libcurl, under one deadline and with no thread. It prints a line
 * for each as it ends. The exit status is 0 if all succeeded, 3 after the deadline, and else 1.
 *
 * Usage: example-curl TIMEOUT_MS URL...
 */
#include <rouse.h>

#include <curl/curl.h>
#include <stdio.h>
#include <stdlib.h>

/* libcurl may have two connections under way for a URL, one over IPv4 and one over IPv6. */
enum { MOST_URLS = 64, MOST_SOCKETS = 2 * MOST_URLS };

typedef struct {
    CURLM *multi;
    rouse_poll_item items[MOST_SOCKETS]; /* one that wants nothing is free */
    rouse_instant timer;                 /* when libcurl wants to be called, come what may */
    int running, failed;
} downloads;

/* libcurl calls these two to say what it is waiting for. */

static int on_socket(CURL *easy, curl_socket_t socket, int what, void *arg, void *assigned) {
    (void)easy;
    downloads *self = arg;
    rouse_poll_item *item = assigned;
    for (size_t index = 0; !item && index < MOST_SOCKETS; index++)
        if (!self->items[index].wanted) item = &self->items[index];
    if (!item) return -1;
    *item = (rouse_poll_item){.socket = (intptr_t)socket};
    if (what == CURL_POLL_IN || what == CURL_POLL_INOUT) item->wanted |= ROUSE_READABLE;
    if (what == CURL_POLL_OUT || what == CURL_POLL_INOUT) item->wanted |= ROUSE_WRITABLE;
    curl_multi_assign(self->multi, socket, item->wanted ? item : NULL);
    return 0;
}

static int on_timer(CURLM *multi, long timeout_ms, void *arg) {
    (void)multi;
    ((downloads *)arg)->timer = timeout_ms < 0 ? rouse_never() : rouse_after(ROUSE_MS(timeout_ms));
    return 0;
}

static int act(downloads *self, curl_socket_t socket, unsigned ready) {
    int events = (ready & ROUSE_READABLE ? CURL_CSELECT_IN : 0) |
                 (ready & ROUSE_WRITABLE ? CURL_CSELECT_OUT : 0);
    CURLMcode code = curl_multi_socket_action(self->multi, socket, events, &self->running);
    return code ? rouse_fail(1, "libcurl: %s", curl_multi_strerror(code)) : 0;
}

/* libcurl's timer is the deadline of an inner scope. The caller's deadline, further out, gives
   ROUSE_ECANCELED here, and so ends the loop. */
static int take_a_step(downloads *self) {
    rouse_scope *scope;
    int status = rouse_scope_open(&scope, self->timer, NULL);
    if (!status) status = rouse_scope_close(scope, rouse_poll(self->items, MOST_SOCKETS));
    if (status == ROUSE_EDEADLINE) {
        self->timer = rouse_never();
        return act(self, CURL_SOCKET_TIMEOUT, 0);
    }
    for (const rouse_poll_item *item = self->items; item < self->items + MOST_SOCKETS; item++)
        if (!status && item->ready) status = act(self, (curl_socket_t)item->socket, item->ready);
    return status;
}

static void report_finished(downloads *self) {
    int left;
    for (CURLMsg *message; (message = curl_multi_info_read(self->multi, &left));) {
        char *url;
        curl_off_t size;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &url);
        curl_easy_getinfo(message->easy_handle, CURLINFO_SIZE_DOWNLOAD_T, &size);
        self->failed += message->data.result != CURLE_OK;
        if (message->data.result)
            (void)printf("%s: %s\n", url, curl_easy_strerror(message->data.result));
        else
            (void)printf("%s: %lld bytes\n", url, (long long)size);
        (void)fflush(stdout);
    }
}

static int download_all(rouse_scope *scope, void *arg) {
    (void)scope;
    downloads *self = arg;
    int status = 0;
    while (!status && self->running) {
        status = take_a_step(self);
        report_finished(self);
    }
    return status || !self->failed ? status : rouse_fail(1, "%d failed", self->failed);
}

static size_t discard(char *data, size_t size, size_t count, void *arg) {
    (void)data, (void)arg;
    return size * count;
}

static int add_url(downloads *self, CURL **easy, char *url) {
    if (!(*easy = curl_easy_init())) return rouse_fail(1, "libcurl cannot start a transfer");
    curl_easy_setopt(*easy, CURLOPT_URL, url);
    curl_easy_setopt(*easy, CURLOPT_PRIVATE, url);
    curl_easy_setopt(*easy, CURLOPT_FAILONERROR, 1L);
    curl_easy_setopt(*easy, CURLOPT_WRITEFUNCTION, discard);
    self->running++;
    CURLMcode code = curl_multi_add_handle(self->multi, *easy);
    return code ? rouse_fail(1, "libcurl: %s", curl_multi_strerror(code)) : 0;
}

typedef struct {
    rouse_duration timeout;
    char **urls;
} settings;

static int run(void *arg) {
    const settings *given = arg;
    downloads self = {.multi = curl_multi_init(), .timer = rouse_never()};
    if (!self.multi) return rouse_fail(1, "libcurl cannot start");
    curl_multi_setopt(self.multi, CURLMOPT_SOCKETFUNCTION, on_socket);
    curl_multi_setopt(self.multi, CURLMOPT_SOCKETDATA, &self);
    curl_multi_setopt(self.multi, CURLMOPT_TIMERFUNCTION, on_timer);
    curl_multi_setopt(self.multi, CURLMOPT_TIMERDATA, &self);
    CURL *transfers[MOST_URLS] = {0};
    int status = 0;
    for (size_t index = 0; !status && given->urls[index]; index++)
        status = add_url(&self, &transfers[index], given->urls[index]);
    if (!status) status = rouse_scope_run(download_all, &self, rouse_after(given->timeout), NULL);
    for (size_t index = 0; index < MOST_URLS && transfers[index]; index++) {
        curl_multi_remove_handle(self.multi, transfers[index]);
        curl_easy_cleanup(transfers[index]);
    }
    curl_multi_cleanup(self.multi);
    return status;
}

int main(int argc, char **argv) {
    char *rest = "";
    long long timeout_ms = argc >= 3 ? strtoll(argv[1], &rest, 10) : 0;
    if (*rest || timeout_ms <= 0 || timeout_ms > INT32_MAX || argc - 2 > MOST_URLS) {
        (void)fprintf(stderr, "Usage: example-curl TIMEOUT_MS URL... (at most %d)\n", MOST_URLS);
        return 2;
    }
    if (curl_global_init(CURL_GLOBAL_DEFAULT)) return 1;
    int status = rouse_run(run, &(settings){ROUSE_MS(timeout_ms), argv + 2}, NULL);
    if (status) (void)fprintf(stderr, "%s\n", rouse_error_detail());
    curl_global_cleanup();
    return status == ROUSE_EDEADLINE ? 3 : status != 0;
}
