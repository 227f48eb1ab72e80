#include "internal.h"

rouse_duration test_real_time(void) {
    return (rouse_duration)uv_hrtime();
}

void test_block_thread(rouse_duration duration) {
    rouse_duration end = test_real_time() + duration;
    for (rouse_duration left = duration; left > 0; left = end - test_real_time())
        uv_sleep((unsigned)(left / ROUSE_MS(1)) + 1);
}

rouse_duration test_cpu_time(void) {
    uv_rusage_t usage;
    REQUIRE(uv_getrusage(&usage) == 0);
    return ROUSE_SEC(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
           ROUSE_US(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec);
}
