#include "internal.h"

#include <dirent.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/prctl.h>
#endif

#ifdef __SANITIZE_THREAD__
/* A race must end the case that has it, and not the last one that shares its process. */
const char *__tsan_default_options(void);
const char *__tsan_default_options(void) {
    return "halt_on_error=1";
}
#endif

void test_system_prepare_child(void) {
    /* A group of its own, so that a timeout also ends the servers that a case started. */
    (void)setpgid(0, 0);
#ifdef __linux__
    (void)prctl(PR_SET_PDEATHSIG, SIGKILL);
#endif
}

void test_system_warm_up(void) {}

void test_system_end_process(uv_process_t *process) {
    if (kill(-process->pid, SIGKILL) != 0 && uv_is_active((uv_handle_t *)process))
        uv_process_kill(process, SIGKILL);
}

void test_set_environment(const char *name, const char *value) {
    REQUIRE((value ? setenv(name, value, 1) : unsetenv(name)) == 0);
}

size_t test_open_handles(void) {
    DIR *directory = opendir("/dev/fd");
    REQUIRE(directory);
    size_t count = 0;
    for (const struct dirent *entry = readdir(directory); entry; entry = readdir(directory))
        count += entry->d_name[0] != '.';
    closedir(directory);
    return count - 1; /* the directory's own */
}

uint64_t test_mapped_bytes(void) {
    FILE *file = fopen("/proc/self/statm", "r");
    if (!file) test_skip("this system has no /proc/self/statm");
    char line[128];
    REQUIRE(fgets(line, sizeof line, file));
    (void)fclose(file);
    return strtoull(line, NULL, 10) * (uint64_t)sysconf(_SC_PAGESIZE);
}

void test_exhaust_descriptors(bool exhausted) {
    static rlim_t usual_limit;
    struct rlimit limit;
    REQUIRE(getrlimit(RLIMIT_NOFILE, &limit) == 0);
    if (exhausted) {
        int lowest_free = dup(STDOUT_FILENO);
        REQUIRE(lowest_free >= 0 && close(lowest_free) == 0);
        usual_limit = limit.rlim_cur;
        limit.rlim_cur = (rlim_t)lowest_free;
    } else {
        limit.rlim_cur = usual_limit;
    }
    REQUIRE(setrlimit(RLIMIT_NOFILE, &limit) == 0);
}
