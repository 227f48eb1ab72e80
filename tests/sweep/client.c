/* Clients of the server in support.py: BEHAVIOUR PORT TIMEOUT_S [PATH or SIZE]
   Each is correct but for what its name says. They are in C since the tests start them a thousand
   times, and an interpreter's start would be most of that work. */
#include <arpa/inet.h>
#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { VALUE_SIZE = 32 };
enum outcome { GOT, TIMED_OUT, BROKEN };

static const char *behaviour;
static uint16_t port;
static double timeout_s;
static int server = -1;

static bool is(const char *name) {
    return strcmp(behaviour, name) == 0;
}

static bool has(const char *word) {
    return strstr(behaviour, word) != NULL;
}

static void need(bool holds) {
    if (holds) return;
    (void)fflush(stdout);
    _exit(1);
}

static void set_timeout(int option, double seconds) {
    long whole = (long)seconds;
    const struct timeval time = {whole, (long)((seconds - (double)whole) * 1e6)};
    need(setsockopt(server, SOL_SOCKET, option, &time, sizeof time) == 0);
}

static void reconnect(void) {
    const int send_buffer_size = 65536; /* so that a modest upload is sure to block */
    const struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    if (server >= 0) close(server);
    server = socket(AF_INET, SOCK_STREAM, 0);
    need(setsockopt(server, SOL_SOCKET, SO_SNDBUF, &send_buffer_size, sizeof(int)) == 0);
    need(connect(server, (const struct sockaddr *)&address, sizeof address) == 0);
    set_timeout(SO_RCVTIMEO, is("no-timeout") ? 0 : is("slow-timeout") ? 5 : timeout_s);
    set_timeout(SO_SNDTIMEO, is("upload-blocks") ? 0 : timeout_s);
}

static ssize_t read_byte(char *byte) {
    ssize_t count = recv(server, byte, 1, 0);
    if (count < 0 && errno == ECONNRESET && is("crashes")) (void)raise(SIGKILL);
    if (!count && is("sleeps")) pause();
    while (!count && is("spins"))
        count = recv(server, byte, 1, 0);
    return count;
}

static enum outcome outcome_of(ssize_t count) {
    return count < 0 && errno == EAGAIN ? TIMED_OUT : BROKEN;
}

static enum outcome read_reply(char value[VALUE_SIZE]) {
    size_t size = 0;
    memset(value, 0, VALUE_SIZE);
    for (char byte = '0'; byte != '\n';) {
        size = size * 10 + (size_t)(byte - '0');
        ssize_t count = read_byte(&byte);
        if (count <= 0) return outcome_of(count);
    }
    need(size < VALUE_SIZE);
    for (size_t at = 0; at < size; at++) {
        ssize_t count = read_byte(&value[at]);
        if (count <= 0) return !count && has("short") ? GOT : outcome_of(count);
        if (is("retry-repeats")) (void)putchar(value[at]);
    }
    if (is("retry-drops")) (void)fputs(value, stdout);
    return GOT;
}

static enum outcome ask(const char *request, char value[VALUE_SIZE]) {
    if (server < 0) reconnect();
    return send(server, request, strlen(request), MSG_NOSIGNAL) < 0 ? BROKEN : read_reply(value);
}

/* A retry sends only the request that got no reply. */
static void get(const char *request, char value[VALUE_SIZE]) {
    if (ask(request, value) == GOT) return;
    need(has("retr") || has("resumes") || has("noisy"));
    if (has("logs")) (void)puts("retrying");
    reconnect();
    need(ask(request, value) == GOT);
}

static void get_two(const char *first_request, const char *second_request) {
    char first[VALUE_SIZE];
    char second[VALUE_SIZE];
    get(first_request, first);
    if (has("retr")) reconnect();
    get(second_request, second);
    (void)printf("%s %s\n", first, second);
}

/* All but the one that resumes go on after a timeout, and most of them fail in the end. */
static void get_each(void) {
    bool is_well = true;
    for (const char *key = "abc"; *key; key++) {
        const char request[] = {'g', 'e', 't', ' ', *key, '\n', '\0'};
        char value[VALUE_SIZE];
        enum outcome outcome = GOT;
        if (has("resumes"))
            get(request, value);
        else
            outcome = ask(request, value);
        need(outcome != BROKEN);
        if (outcome == GOT && has("stamped")) (void)printf("%d ", port);
        if (outcome == GOT) (void)printf("%c = %s\n", *key, value);
        is_well &= outcome == GOT || is("each-reuses");
        if (outcome != GOT && is("each-reconnects")) reconnect();
    }
    need(is_well);
}

static uint64_t random_number(void) {
    uint64_t number = 0;
    need(getentropy(&number, sizeof number) == 0);
    return number;
}

static void count_twice(void) {
    char request[32];
    (void)snprintf(request, sizeof request, "incr %016llx\n", (unsigned long long)random_number());
    get_two(request, request);
}

static void upload(size_t size) {
    char head[32];
    char value[VALUE_SIZE];
    char *body = calloc(size, 1);
    int head_size = snprintf(head, sizeof head, "put %zu\n", size);
    reconnect();
    need(body && send(server, head, (size_t)head_size, MSG_NOSIGNAL) == head_size);
    need(send(server, body, size, MSG_NOSIGNAL) == (ssize_t)size);
    free(body);
    need(read_reply(value) == GOT);
    (void)puts(value);
}

static void get_noisily(void) {
    char value[VALUE_SIZE];
    char date[32];
    struct timespec start;
    struct timespec end;
    (void)clock_gettime(CLOCK_REALTIME, &start);
    get("get b\n", value);
    (void)clock_gettime(CLOCK_REALTIME, &end);
    double seconds =
        (double)(end.tv_sec - start.tv_sec) + (double)(end.tv_nsec - start.tv_nsec) / 1e9;
    (void)printf("%.24s %016llx %d %s in %.0f s\n", ctime_r(&end.tv_sec, date),
                 (unsigned long long)random_number(), port, value, seconds);
    (void)fprintf(stderr, "%d\n", getpid());
}

static void get_into_file(const char *path) {
    char value[VALUE_SIZE];
    FILE *file = fopen(path, "wx");
    need(file != NULL);
    get("get b\n", value);
    need(fputs(value, file) >= 0 && fclose(file) == 0);
}

static void get_under_lock(const char *path) {
    char value[VALUE_SIZE];
    need(mkdir(path, 0700) == 0);
    enum outcome outcome = ask("get b\n", value);
    need(rmdir(path) == 0 && outcome == GOT);
    (void)puts(value);
}

int main(int count, char **arguments) {
    if (count < 4) return 2;
    const char *last = arguments[count - 1];
    behaviour = arguments[1];
    port = (uint16_t)strtoul(arguments[2], NULL, 10);
    timeout_s = strtod(arguments[3], NULL);
    if (has("each"))
        get_each();
    else if (has("counts"))
        count_twice();
    else if (has("upload"))
        upload(strtoul(last, NULL, 10));
    else if (has("noisy"))
        get_noisily();
    else if (has("file"))
        get_into_file(last);
    else if (is("locks"))
        get_under_lock(last);
    else
        get_two("get a\n", "get b\n");
    return 0;
}
