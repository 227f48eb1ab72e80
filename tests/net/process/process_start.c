/* What a process is started with. */
#include "system.h"

#include <uv.h>
#ifdef _WIN32
#include <fcntl.h>
#include <io.h>
#include <shellapi.h>
#else
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#endif

/* Runs a command to its end, and expects this output and an exit status of 0. */
static void expect_output(const char *const *arguments, rouse_process_options options,
                          const char *wanted) {
    rouse_process *process;
    rouse_scope *scope = test_scope();
    REQUIRE_OK(rouse_process_start(&process, scope, arguments, &options));
    EXPECT_READ(rouse_process_stream(process), wanted);
    EXPECT_STATUS(test_read_status(rouse_process_stream(process)), ROUSE_EOF);
    EXPECT_EQ(test_exit_status(process), 0);
    EXPECT_OK(rouse_scope_close(scope, 0));
}

static void expect_refusal(const char *const *arguments, rouse_process_options options, int status,
                           const char *words) {
    rouse_process *process;
    rouse_scope *scope = test_scope();
    EXPECT_STATUS(rouse_process_start(&process, scope, arguments, &options), status);
    EXPECT_DETAIL(words);
    EXPECT(process == NULL);
    EXPECT_OK(rouse_scope_close(scope, 0));
}

CHILD_PROCESS(list_arguments) {
#ifdef _WIN32
    REQUIRE(_setmode(1, _O_BINARY) >= 0);
    int count;
    wchar_t **arguments = CommandLineToArgvW(GetCommandLineW(), &count);
    for (int index = 3; index < count; index++) {
        char text[100];
        REQUIRE(
            WideCharToMultiByte(CP_UTF8, 0, arguments[index], -1, text, sizeof text, NULL, NULL));
        printf("<%s>", text);
    }
#else
    for (char **argument = test_child_arguments; *argument; argument++)
        printf("<%s>", *argument);
#endif
}

TASK_CASE(arguments_arrive_as_they_were_given) {
    static const char *const awkward[] = {"",
                                          "two words",
                                          "\"",
                                          "\"\"",
                                          "a\"b c",
                                          "end\\",
                                          "end with \\",
                                          "\\\\\"",
                                          "a\\\\b",
                                          "tab\t",
                                          "line\nbreak",
                                          "*",
                                          "%PATH%",
                                          "$HOME",
                                          "a&b|c>d",
                                          "'",
                                          "Gr\xC3\xBC\xC3\x9F \xF0\x9F\x99\x82"};
    test_command command;
    char wanted[300] = "";
    test_child_command(&command, "list_arguments");
    for (size_t i = 0; i < COUNT_OF(awkward); i++) {
        command.arguments[command.count++] = awkward[i];
        (void)snprintf(wanted + strlen(wanted), sizeof wanted - strlen(wanted), "<%s>", awkward[i]);
    }
    expect_output(command.arguments, (rouse_process_options){0}, wanted);
}

CHILD_PROCESS(describe_surroundings) {
    FILE *marker = fopen("marker", "r");
    const char *given = getenv("ROUSE_GIVEN"), *ours = getenv("ROUSE_OURS");
    printf("%s %s %s", marker ? "there" : "here", given ? given : "-", ours ? ours : "-");
    if (marker) (void)fclose(marker);
}

TASK_CASE(a_process_gets_the_environment_and_the_folder_of_its_options) {
    test_path folder = test_temporary_path();
    char marker[200], path[8192], path_entry[8200] = "PATH=";
    size_t size = sizeof path;
    if (!uv_os_getenv("PATH", path, &size))
        (void)snprintf(path_entry, sizeof path_entry, "PATH=%s", path);
    (void)snprintf(marker, sizeof marker, "%s/marker", folder.text);
    test_make_folder(folder.text);
    test_write_file(marker, "");
    test_set_environment("ROUSE_OURS", "inherited");
    test_command command;
    test_child_command(&command, "describe_surroundings");
    expect_output(command.arguments, (rouse_process_options){0}, "here - inherited");
    const char *const environment[] = {"ROUSE_GIVEN=a=b", path_entry, NULL};
    expect_output(command.arguments,
                  (rouse_process_options){.environment = environment, .folder = folder.text},
                  "there a=b -");
    test_set_environment("ROUSE_OURS", NULL);
    REQUIRE(!remove(marker) && !rmdir(folder.text));
}

CHILD_PROCESS(print_on_both) {
    REQUIRE(printf("out ") > 0 && !fflush(stdout) && fprintf(stderr, "error") > 0);
}

TASK_CASE(errors_go_to_the_output_or_to_a_file_or_nowhere) {
    test_command command;
    test_child_command(&command, "print_on_both");
    test_path file = test_temporary_path();
    test_write_file(file.text, "a longer text that was there");
    expect_output(command.arguments, (rouse_process_options){.errors.to = ROUSE_REDIRECT_OUTPUT},
                  "out error");
    expect_output(command.arguments, (rouse_process_options){.errors.to = ROUSE_REDIRECT_NULL},
                  "out ");
    expect_output(command.arguments,
                  (rouse_process_options){.errors = {ROUSE_REDIRECT_FILE, file.text, NULL}},
                  "out ");
    test_expect_file_and_remove(file.text, "error");
}

static rouse_redirect to_file(const char *path) {
    return (rouse_redirect){ROUSE_REDIRECT_FILE, path, NULL};
}

static void run_to_its_end(const char *const *arguments, rouse_process_options options) {
    rouse_process *process;
    rouse_scope *scope = test_scope();
    REQUIRE_OK(rouse_process_start(&process, scope, arguments, &options));
    EXPECT_EQ(test_exit_status(process), 0);
    EXPECT_OK(rouse_scope_close(scope, 0));
}

TASK_CASE(output_and_errors_may_name_one_file) {
    test_command command;
    test_path file = test_temporary_path();
    test_write_file(file.text, "a longer text that was there");
    run_to_its_end(
        test_child_command(&command, "print_on_both"),
        (rouse_process_options){.output = to_file(file.text), .errors = to_file(file.text)});
    test_expect_file_and_remove(file.text, "out error");
}

TASK_CASE(a_failed_start_empties_no_file) {
    test_command command;
    const char *const *fine = test_child_command(&command, "print_on_both");
    test_path file = test_temporary_path();
    test_write_file(file.text, "kept");
    rouse_process_options options = {.output = to_file(file.text)};
    expect_refusal((const char *[]){"rouse-no-such", NULL}, options, ROUSE_ENOTFOUND, "no-such");
    expect_refusal((const char *[]){"./rouse-no-such", NULL}, options, ROUSE_ENOTFOUND, "no-such");
    options.errors = to_file("no such/log");
    expect_refusal(fine, options, ROUSE_ENOTFOUND, "no such/log");
    options.input = to_file(file.text);
    expect_refusal(fine, options, ROUSE_EINVAL, "both `input` and `output`");
    test_expect_file_and_remove(file.text, "kept");
    EXPECT_TEXT(rouse_strerror(ROUSE_ENOTFOUND), "program, file or host not found");
}

CHILD_PROCESS(add_one_to_each_byte) {
    for (int byte; (byte = getchar()) != EOF;)
        putchar(byte + 1);
}

TASK_CASE(a_pipeline_passes_its_bytes_and_its_end_on) {
    static const char name[] = "add_one_to_each_byte";
    rouse_scope *scope = test_scope();
    rouse_process_options options = {.output.to = ROUSE_REDIRECT_PROCESS};
    rouse_process *first = test_start_process(scope, name, &options);
    options.input = (rouse_redirect){ROUSE_REDIRECT_PROCESS, NULL, first};
    test_command command;
    test_child_command(&command, name);

    options.folder = "no such folder"; /* a failed start gives the pipe back */
    expect_refusal(command.arguments, options, ROUSE_ENOTFOUND, "its folder no such folder");
    options.folder = NULL;
    rouse_process *middle = test_start_process(scope, name, &options);
    expect_refusal(command.arguments, options, ROUSE_EINVAL, "is taken");

    options = (rouse_process_options){.input = {ROUSE_REDIRECT_PROCESS, NULL, middle}};
    rouse_process *last = test_start_process(scope, name, &options);
    EXPECT(rouse_process_stream(middle) == NULL && rouse_process_error_stream(last) == NULL);
    EXPECT_OK(test_write_text(rouse_process_stream(first), "abc"));
    EXPECT_OK(rouse_finish(rouse_process_stream(first)));
    EXPECT_READ(rouse_process_stream(last), "def");
    EXPECT_STATUS(test_read_status(rouse_process_stream(last)), ROUSE_EOF);
    EXPECT_OK(rouse_scope_close(scope, 0));
}

TASK_CASE(a_start_with_a_mistake_names_it) {
    test_command command;
    const char *const *fine = test_child_command(&command, "print_on_both");
    const rouse_process_options none = {0};
    expect_refusal((const char *[]){NULL}, none, ROUSE_EINVAL, "no program");
    expect_refusal(fine, (rouse_process_options){.grace = -1}, ROUSE_EINVAL, "grace");
    expect_refusal(fine, (rouse_process_options){.flags = 64}, ROUSE_EINVAL, "flags");
    expect_refusal(fine, (rouse_process_options){.environment = (const char *[]){"NAME", NULL}},
                   ROUSE_EINVAL, "NAME=value");
    expect_refusal(fine, (rouse_process_options){.input.to = ROUSE_REDIRECT_OUTPUT}, ROUSE_EINVAL,
                   "`input` cannot");
    expect_refusal(fine, (rouse_process_options){.output.to = ROUSE_REDIRECT_FILE}, ROUSE_EINVAL,
                   "needs a path");
    expect_refusal(fine, (rouse_process_options){.output.path = "log"}, ROUSE_EINVAL, "has a path");
    expect_refusal(fine,
                   (rouse_process_options){.errors = {ROUSE_REDIRECT_FILE, "no such/log", NULL}},
                   ROUSE_ENOTFOUND, "no such/log");
    /* qemu-user runs a spawn as a fork, so there the child can only exit with 127. */
    if (getenv("ROUSE_TEST_LAUNCHER")) return;
    expect_refusal((const char *[]){"rouse-no-such-program", NULL}, none, ROUSE_ENOTFOUND,
                   "rouse-no-such-program");
}

/* It keeps no end of a pipe open that was not meant for it, even one that could be inherited. */
TASK_CASE(a_process_inherits_nothing_else) {
    test_pipe ends = test_pipe_open();
#ifdef _WIN32
    REQUIRE(SetHandleInformation((HANDLE)ends.write_end, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT));
#else
    REQUIRE(!fcntl((int)ends.write_end, F_SETFD, 0));
#endif
    rouse_scope *scope = test_scope();
    test_start_process(scope, "add_one_to_each_byte", NULL);
    test_handle_close(ends.write_end);
    rouse_stream *stream;
    REQUIRE_OK(rouse_pipe_adopt(&stream, ends.read_end, ROUSE_NO_HANDLE));
    EXPECT_OK(rouse_finish(stream));
    EXPECT_OK(rouse_scope_close(scope, 0));
}

#ifdef _WIN32
TASK_CASE(a_batch_file_is_refused_under_any_spelling) {
    static const char *const spellings[] = {"./run.bat", "./RUN.BAT", "./run", "./run.bat. .",
                                            "./go"};
    test_path folder = test_temporary_path();
    char files[2][200];
    test_make_folder(folder.text);
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        (void)snprintf(files[i], sizeof files[i], "%s/%s", folder.text, i ? "go.cmd" : "run.bat");
        test_write_file(files[i], "@echo %1");
    }
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        expect_refusal((const char *[]){spellings[i], "a&b", NULL},
                       (rouse_process_options){.folder = folder.text}, ROUSE_EINVAL, "batch file");
    REQUIRE(!remove(files[0]) && !remove(files[1]) && !rmdir(folder.text));
}

TASK_CASE(path_is_searched_and_a_command_line_has_a_limit) {
    expect_output((const char *[]){"cmd", "/c", "echo", "found", NULL}, (rouse_process_options){0},
                  "found\r\n");
    static char huge[40000];
    memset(huge, 'x', sizeof huge - 1);
    expect_refusal((const char *[]){"cmd", huge, NULL}, (rouse_process_options){0}, ROUSE_ETOOBIG,
                   "32,766");
    expect_refusal((const char *[]){"cmd", "\xFF", NULL}, (rouse_process_options){0}, ROUSE_EINVAL,
                   "its arguments");
}
#else
TASK_CASE(a_program_whose_output_is_a_file_is_found_in_path_or_from_its_folder) {
    static const char *const programs[] = {"sh", "bin/sh", "/bin/sh"};
    test_path file = test_temporary_path();
    for (size_t i = 0; i < COUNT_OF(programs); i++) {
        run_to_its_end((const char *[]){programs[i], "-c", "printf ran", NULL},
                       (rouse_process_options){.folder = "/", .output = to_file(file.text)});
        test_expect_file_and_remove(file.text, "ran");
    }
}

TASK_CASE(a_fifo_is_refused_where_its_other_end_could_come_too_late) {
    const char *const cat[] = {"cat", NULL};
    test_path path = test_temporary_path();
    rouse_process_options reads = {.input = to_file(path.text)}, writes = {.output = reads.input};
    REQUIRE(!mkfifo(path.text, 0600));
    expect_refusal(cat, reads, ROUSE_ENOTSUP, "is a FIFO, which is empty until its writer comes");
    expect_refusal(cat, writes, ROUSE_ENOTSUP, "is a FIFO with no reader");
    int reader = open(path.text, O_RDONLY | O_NONBLOCK);
    run_to_its_end((const char *[]){"echo", "data", NULL}, writes);
    char got[8];
    EXPECT_EQ(test_handle_read(reader, got, sizeof got), 5);
    REQUIRE(!close(reader) && !remove(path.text));

    test_pipe ends = test_pipe_open(); /* as from a shell's <(...) */
    test_handle_write(ends.write_end, "data", 4);
    test_handle_close(ends.write_end);
    (void)snprintf(path.text, sizeof path.text, "/dev/fd/%d", (int)ends.read_end);
    expect_output(cat, reads, "data");
    test_handle_close(ends.read_end);
}

/* With SIGPIPE ignored, `yes` would complain of the broken pipe. */
TASK_CASE(path_is_searched_and_an_ignored_sigpipe_is_not_passed_on) {
    REQUIRE(signal(SIGPIPE, SIG_IGN) != SIG_ERR);
    expect_output((const char *[]){"sh", "-c", "yes | head -n 1", NULL},
                  (rouse_process_options){.errors.to = ROUSE_REDIRECT_OUTPUT}, "y\n");
    REQUIRE(signal(SIGPIPE, SIG_DFL) != SIG_ERR);
}
#endif
