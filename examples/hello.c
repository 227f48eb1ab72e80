/* The smallest program: a first task that sleeps. */
#include <rouse.h>

#include <stdio.h>

static int greet(void *name) {
    int status = rouse_sleep(ROUSE_MS(10));
    if (!status) printf("hello, %s, from %s\n", (char *)name, rouse_current_backend());
    return status;
}

int main(void) {
    int status = rouse_run(greet, "world", NULL);
    if (status) fprintf(stderr, "%s: %s\n", rouse_strerror(status), rouse_error_detail());
    return status ? 1 : 0;
}
