/** @file
 * Child processes. A process is a child of a scope, as a task is, and does not outlive it.
 *
 * - Once the scope's body and tasks have ended, the close ends the process's input, drops what it
 *   still prints, and waits for it. The scope's deferred actions run after that.
 * - A cancel of the scope asks the process to end, waits a grace period, and kills it. That counts
 *   as work cut short. The request is SIGTERM. On Windows it is Ctrl-Break if the process shares
 *   our console; otherwise there is no way to ask, and it is killed at once.
 * - Its descendants get that request with it. Those that are left are killed when the process has
 *   been ended that way. If it had exited already, they get no request, and the close kills them.
 *   On POSIX one that left its process group escapes.
 * - If its input is cut off, by rouse_abort or by a close that would reset a connection, it is
 *   ended in the same way before that input is closed. So it never takes a part for the whole. One
 *   that has closed its input itself is left alone.
 *
 * An exit status is a result, and never a failure of the scope. The system keeps a record of each
 * process until its scope closes, so a program that starts many gives each a scope of its own.
 */
#ifndef ROUSE_PROCESS_H
#define ROUSE_PROCESS_H

#include "scope.h"
#include "stream.h"

ROUSE_BEGIN_DECLS

/** A child process. It is valid until its scope's close returns. */
typedef struct rouse_process rouse_process;

/** What one of a process's three streams leads to. 0 is the default, which is
 * ROUSE_REDIRECT_STREAM for input and output, and ROUSE_REDIRECT_INHERIT for errors. */
enum {
    ROUSE_REDIRECT_STREAM = 1, /**< rouse_process_stream, or rouse_process_error_stream. */
    ROUSE_REDIRECT_INHERIT,    /**< This program's own stdin, stdout or stderr. */
    ROUSE_REDIRECT_NULL,       /**< The null device. */
    ROUSE_REDIRECT_FILE,       /**< The file `path`, which is read, or else made or emptied. */
    ROUSE_REDIRECT_APPEND,     /**< The end of the file `path`. Not for input. */
    ROUSE_REDIRECT_OUTPUT,     /**< For errors only: wherever the output goes. */
    /** For output: a process that is started later. For input: the output of `process`, which was
     * started with this for its output. The bytes pass between the two directly. */
    ROUSE_REDIRECT_PROCESS
};

/** Where one stream goes.
 *
 * Errors that name the output's file go wherever the output goes. Writing to the input's file gives
 * ROUSE_EINVAL. A FIFO gives ROUSE_ENOTSUP as input, and as output if it has no reader yet. A
 * failed start empties no file, unless on POSIX it fails while the program is being loaded. */
typedef struct {
    size_t to;              /**< One of the values above, or 0. */
    const char *path;       /**< For a file. A relative one starts from this program's folder. */
    rouse_process *process; /**< For an input that another process writes. */
} rouse_redirect;

/** Flags of rouse_process_options. */
enum {
    /** The process stays in this program's process group, so that it can read the terminal and gets
     * Ctrl-C. On POSIX a cancel then reaches the process alone, and not its descendants. */
    ROUSE_PROCESS_FOREGROUND = 1
};

/** How to start a process. Zero means the default. The struct grows only at its end. */
typedef struct {
    /** Its whole environment, as "NAME=value" and ending with NULL. By default it gets ours. */
    const char *const *environment;
    /** The folder that it starts in, from which a relative path of the program counts too. */
    const char *folder;
    rouse_redirect input;  /**< Its stdin. */
    rouse_redirect output; /**< Its stdout. */
    rouse_redirect errors; /**< Its stderr. */
    /** The time between the request to end and the kill: 5 s by default. */
    rouse_duration grace;
    /** ROUSE_PROCESS_FOREGROUND, or 0. */
    size_t flags;
} rouse_process_options;

/** rouse_process_start for callers that cannot use an inline function. `options_size` is their
 * `sizeof(rouse_process_options)`, by which a program keeps working as the struct grows. */
ROUSE_API ROUSE_MUST_USE int rouse_process_start_sized(rouse_process **process, rouse_scope *scope,
                                                       const char *const *arguments,
                                                       const rouse_process_options *options,
                                                       size_t options_size);

/** Starts a program as a child of `scope`. `options` may be NULL. In a cancelled task it gives
 * ROUSE_ECANCELED and starts nothing.
 *
 * `arguments` ends with NULL, is UTF-8, and meets no shell. The first names the program: a path, or
 * a name that is searched in this program's PATH. If there is none, the result is ROUSE_ENOTFOUND.
 * Windows adds ".exe" or ".com", and refuses a batch file with ROUSE_EINVAL, since its shell would
 * read the arguments. The process inherits its three streams and no other handle.
 *
 * By default it has a process group of its own. So Ctrl-C reaches only this program, which should
 * turn it into a cancel (see signals.h), and on POSIX a process that reads the terminal is stopped
 * until it is ended. */
ROUSE_MUST_USE static inline int rouse_process_start(rouse_process **process, rouse_scope *scope,
                                                     const char *const *arguments,
                                                     const rouse_process_options *options) {
    return rouse_process_start_sized(process, scope, arguments, options, sizeof *options);
}

/** The stream that writes the process's stdin and reads its stdout, or NULL if both lead elsewhere.
 *
 * It follows pipe.h, and rouse_shutdown ends the process's input. It may be closed, wrapped or
 * handed over like any other. If it is not closed, it goes with the scope, and so do its wrappers.
 * After a close, what the process prints meets a broken pipe, unless the process is being ended.
 * A read sees the end only when the descendants that inherited stdout have closed it too. */
ROUSE_API rouse_stream *rouse_process_stream(rouse_process *process);

/** The stream that reads its stderr, or NULL unless the options asked for one. A process blocks
 * while a pipe is full, so read this and the output in separate tasks. */
ROUSE_API rouse_stream *rouse_process_error_stream(rouse_process *process);

/** Waits until the process has exited, whatever its descendants do. Any number of tasks may wait.
 *
 * `exit_status`, which may be NULL, gets its exit code, or minus the number of the signal that
 * ended it. A process that rouse killed has -9, on Windows too. If the program ignores SIGCHLD or
 * waits for any child itself, the status is lost and the result is ROUSE_EIO. */
ROUSE_API ROUSE_MUST_USE int rouse_process_wait(rouse_process *process, int *exit_status);

/** The system's id of the process. No other process can have it until the scope closes. */
ROUSE_API int64_t rouse_process_id(const rouse_process *process);

ROUSE_END_DECLS

#endif
