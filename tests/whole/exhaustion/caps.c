#include "caps.h"

#ifdef _WIN32

void allow_descriptors(size_t count) {
    (void)count; /* there is no limit to raise */
}

void allow_memory(size_t size) {
    (void)size;
    test_skip("the cap on memory is setrlimit's");
}

void lift_caps(void) {}

#else

#include <fcntl.h>
#include <sys/resource.h>

/* Gives false if `most` is past the hard limit. A byte converts to each system's resource type. */
static bool set_cap(uint8_t resource, rlim_t most) {
    struct rlimit limit;
    REQUIRE(getrlimit(resource, &limit) == 0);
    limit.rlim_cur = most == RLIM_INFINITY ? limit.rlim_max : most;
    return setrlimit(resource, &limit) == 0;
}

void allow_descriptors(size_t count) {
    /* The limit is on their numbers, and those in use need not be the lowest. */
    int number = 0;
    for (; count; number++)
        count -= fcntl(number, F_GETFD) < 0;
    if (!set_cap(RLIMIT_NOFILE, (rlim_t)number))
        test_skip("the hard limit on descriptors is too low");
}

void allow_memory(size_t size) {
    if (TEST_SANITIZED) test_skip("a sanitizer dies under a cap on memory");
    REQUIRE(set_cap(RLIMIT_AS, test_mapped_bytes() + size));
    void *volatile too_much = malloc(size + (size_t)256 * 1024 * 1024);
    free(too_much);
    if (too_much) test_skip("this system or emulator ignores a cap on memory");
}

void lift_caps(void) {
    enum { MACOS_OPEN_MAX = 10240 }; /* it may refuse its own hard limit */
    REQUIRE(set_cap(RLIMIT_NOFILE, RLIM_INFINITY) || set_cap(RLIMIT_NOFILE, MACOS_OPEN_MAX));
    REQUIRE(set_cap(RLIMIT_AS, RLIM_INFINITY));
}

#endif
