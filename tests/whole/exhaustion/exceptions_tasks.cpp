#include "exceptions.h"

#include <exception>

int wait_in_try(void *arg) {
    auto *self = static_cast<thrower *>(arg);
    try {
        if (int status = rouse_sleep(self->wait)) return status;
        throw self->thrown;
    } catch (int number) {
        self->caught = number;
    }
    return 0;
}

int wait_after_catch(void *arg) {
    auto *self = static_cast<thrower *>(arg);
    std::exception_ptr kept;
    try {
        throw self->thrown;
    } catch (...) {
        kept = std::current_exception();
    }
    if (int status = rouse_sleep(self->wait)) return status;
    try {
        std::rethrow_exception(kept);
    } catch (int number) {
        self->caught = number;
    }
    return 0;
}

int wait_in_catch(void *arg) {
    auto *self = static_cast<thrower *>(arg);
    try {
        try {
            throw self->thrown;
        } catch (...) {
            if (int status = rouse_sleep(self->wait)) return status;
            throw;
        }
    } catch (int number) {
        self->caught = number;
    }
    return 0;
}

int wait_while_unwinding(void *arg) {
    struct waiter {
        rouse_duration wait;
        int *status;
        ~waiter() {
            *status = rouse_sleep(wait);
        }
    };
    auto *self = static_cast<thrower *>(arg);
    int status = 0;
    try {
        waiter on_the_way_out{self->wait, &status};
        throw self->thrown;
    } catch (int number) {
        self->caught = number;
    }
    return status;
}

int throw_and_leave(void *arg) {
    throw static_cast<thrower *>(arg)->thrown;
}

int count_uncaught_exceptions(void) {
    return std::uncaught_exceptions();
}
