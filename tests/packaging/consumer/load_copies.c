/* Loads each library that it is given, as a host loads plug-ins that each carry a copy of rouse. */
#include <dlfcn.h>
#include <rouse.h>
#include <stdio.h>
#include <string.h>

static int refuse(const char *reason) {
    (void)fprintf(stderr, "%s\n", reason);
    return 1;
}

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        void *copy = dlopen(argv[i], RTLD_NOW);
        if (!copy) return refuse(dlerror());
        int (*fail)(int status, const char *format, ...);
        const char *(*detail)(void);
        *(void **)&fail = dlsym(copy, "rouse_fail");
        *(void **)&detail = dlsym(copy, "rouse_error_detail");
        if (*detail()) return refuse("a new copy has the detail of another");
        fail(ROUSE_EIO, "%s", argv[i]);
        if (strcmp(detail(), argv[i]) != 0) return refuse("the detail was lost");
    }
    return puts("awake") < 0;
}
