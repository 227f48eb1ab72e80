/* The command line of every suite. */
#include "internal.h"

enum { JOBS_DEFAULT = 12, JOBS_MAX = 256, CASES_MAX = 4096 };

static test_case cases[CASES_MAX];
static size_t case_count;

static void add_case(const test_entry *entry, const test_entry *stream_kind) {
    REQUIRE(case_count < CASES_MAX);
    test_case *added = &cases[case_count++];
    added->entry = entry;
    added->stream_kind = stream_kind;
    (void)snprintf(added->name, sizeof added->name, "%s/%s%s%s", entry->group,
                   stream_kind ? stream_kind->name : "", stream_kind ? "/" : "", entry->name);
}

static void collect_cases(void) {
    for (const test_entry *const *entry = test_entries; *entry; entry++) {
        test_entry_type type = (*entry)->type;
        if (type == TEST_TASK || type == TEST_VIRTUAL || type == TEST_PLAIN) add_case(*entry, NULL);
        if (type != TEST_STREAM) continue;
        for (const test_entry *const *kind = test_entries; *kind; kind++)
            if ((*kind)->type == TEST_STREAM_KIND) add_case(*entry, *kind);
    }
}

static bool is_selected(const char *name, char **words, int word_count) {
    bool any_wanted = false;
    bool wanted = false;
    for (int i = 0; i < word_count; i++) {
        if (words[i][0] == '!') {
            if (strstr(name, words[i] + 1)) return false;
        } else {
            any_wanted = true;
            wanted = wanted || strstr(name, words[i]);
        }
    }
    return wanted || !any_wanted;
}

static void select_cases(char **words, int word_count, bool with_virtual) {
    size_t kept = 0, left_out = 0;
    for (size_t i = 0; i < case_count; i++) {
        if (!is_selected(cases[i].name, words, word_count)) continue;
        if (cases[i].entry->type == TEST_VIRTUAL && !with_virtual)
            left_out++;
        else
            cases[kept++] = cases[i];
    }
    case_count = kept;
    if (left_out) (void)fprintf(stderr, "--no-virtual leaves out %zu cases\n", left_out);
}

static int usage(const char *problem) {
    printf("%s\n"
           "usage: SUITE [--list] [--jobs N] [--share] [--no-virtual] [WORD | !WORD]...\n"
           "           the cases with, or without, a word\n"
           "       SUITE --case NAME...\n"
           "           these cases, in this process, until one fails or is skipped\n",
           problem);
    return TEST_EXIT_USAGE;
}

static int run_named_case(const char *name) {
    for (size_t i = 0; i < case_count; i++)
        if (strcmp(cases[i].name, name) == 0) return test_run_case(&cases[i]);
    return usage("no case has that name");
}

static int run_named_cases(char **names) {
    for (;;) {
        int status = run_named_case(*names++);
        if (status != EXIT_SUCCESS || !*names) return status;
        printf(TEST_NEXT_CASE_MARK "\n");
        (void)fflush(stdout);
    }
}

static int list_cases(void) {
    for (size_t i = 0; i < case_count; i++)
        printf("%s\n", cases[i].name);
    return EXIT_SUCCESS;
}

int main(int argc, char **argv) {
    collect_cases();
    /* A CHILD_PROCESS that rouse starts keeps the process group that rouse gave it. */
    if (argc >= 3 && strcmp(argv[1], "--program") == 0) {
        test_child_arguments = argv + 3;
        return test_child_main(argv[2]);
    }
    if (argc >= 3 && (strcmp(argv[1], "--case") == 0 || strcmp(argv[1], "--child") == 0)) {
        test_system_prepare_child();
        return strcmp(argv[1], "--case") == 0 ? run_named_cases(argv + 2)
                                              : test_child_main(argv[2]);
    }

    bool list = false, with_virtual = true;
    test_schedule schedule = {.jobs = JOBS_DEFAULT};
    int next = 1;
    for (; next < argc && argv[next][0] == '-'; next++) {
        if (strcmp(argv[next], "--list") == 0)
            list = true;
        else if (strcmp(argv[next], "--share") == 0)
            schedule.share = true;
        else if (strcmp(argv[next], "--no-virtual") == 0)
            with_virtual = false;
        else if (strcmp(argv[next], "--jobs") == 0 && next + 1 < argc)
            schedule.jobs = strtoul(argv[++next], NULL, 10);
        else
            return usage("unknown option");
    }
    if (schedule.jobs == 0 || schedule.jobs > JOBS_MAX)
        return usage("--jobs takes a number from 1 to 256");
    select_cases(argv + next, argc - next, with_virtual);
    if (case_count == 0) return usage("no case is selected");
    return list ? list_cases() : test_supervise(cases, case_count, schedule);
}
