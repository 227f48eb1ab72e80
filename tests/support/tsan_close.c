/* libuv closes descriptors through syscall(), where ThreadSanitizer does not see it. The next
 * thread to get the same number then seems to race with the last. So in builds with that sanitizer,
 * each of our programs that uses libuv has this syscall(), which closes in plain sight. */
#include <dlfcn.h>
#include <stdarg.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Every part of a program that links libuv brings a copy. */
#pragma weak syscall

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): the header's is reserved
long syscall(long number, ...) {
    long arguments[6];
    va_list list;
    va_start(list, number);
    for (int index = 0; index < 6; index++)
        arguments[index] = va_arg(list, long);
    va_end(list);
    if (number == SYS_close) return close((int)arguments[0]);

    long (*real)(long number, ...);
    void *address = dlsym(RTLD_NEXT, "syscall");
    memcpy(&real, &address, sizeof real);
    return real(number, arguments[0], arguments[1], arguments[2], arguments[3], arguments[4],
                arguments[5]);
}
