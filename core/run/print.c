#include "core/run/print.h"

#include <stdio.h>

enum { DEEPEST_INDENT = 32, LINE_SIZE = 1024 };

/* A task's name may come from a client, and must not be able to steer the terminal. */
static void replace_control_characters(char *line) {
    for (; *line; line++) {
        unsigned char *at = (unsigned char *)line;
        if (at[0] == 0xC2 && at[1] >= 0x80 && at[1] < 0xA0) at[0] = at[1] = '?';
        if (at[0] < ' ' || at[0] == 0x7F) at[0] = '?';
    }
}

/* Whole numbers are used, so that the locale cannot put a comma among the commas. */
static void format_seconds(char text[48], const char *before, rouse_duration time,
                           const char *after) {
    long long ms = time / ROUSE_MS(1);
    snprintf(text, 48, "%s%lld.%03lld s%s", before, ms / 1000, ms % 1000, after);
}

void rouse_print_node(const char *prefix, const rouse_node *node) {
    char thread[40] = "", waited[48] = "", left[48] = "", line[LINE_SIZE];
    if (!node->is_scope) snprintf(thread, sizeof thread, " on thread %zu: ", node->thread);
    if (node->waited) format_seconds(waited, " for ", node->waited, "");
    if (node->remaining != INT64_MAX) format_seconds(left, ", ", node->remaining, " left");
    int indent = 2 * (int)(node->depth < DEEPEST_INDENT ? node->depth : DEEPEST_INDENT);
    snprintf(line, sizeof line, "%s%*s%s%s%s%s%s%s%s%s", prefix, indent, "",
             *node->name ? node->name : "a task", thread, node->waits_for, waited, left,
             node->cancelled ? ", cancelled" : "", *node->note ? "; " : "", node->note);
    replace_control_characters(line);
    fprintf(stderr, "%s\n", line);
}

void rouse_print_visited(const rouse_node *node, void *arg) {
    (void)arg;
    rouse_print_node("", node);
}
