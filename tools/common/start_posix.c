#include "common/start.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

char **tool_start(char **arguments) {
    (void)signal(SIGPIPE, SIG_IGN); /* libuv restores it in children */
    for (int descriptor = 0; descriptor <= STDERR_FILENO; descriptor++)
        if (fcntl(descriptor, F_GETFD) < 0) (void)open("/dev/null", O_RDWR);
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0 && files.rlim_cur < 4096 && files.rlim_max >= 4096) {
        files.rlim_cur = 4096; /* a running case holds about a dozen */
        (void)setrlimit(RLIMIT_NOFILE, &files);
    }
    return arguments;
}
