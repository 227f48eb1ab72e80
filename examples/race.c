/* A small rouse_any of one's own: asks three mirrors at once, and takes the first answer. */
#include <rouse.h>

#include <stdio.h>

struct mirror {
    const char *name;
    rouse_duration latency;
    rouse_scope *race;
    const char **winner;
};

static int ask(void *arg) {
    const struct mirror *mirror = arg;
    int status = rouse_sleep(mirror->latency); /* stands for the request */
    if (status) return status;
    if (!*mirror->winner) *mirror->winner = mirror->name;
    rouse_scope_cancel(mirror->race);
    return 0;
}

static int first_answer(struct mirror *mirrors, size_t count, const char **winner) {
    rouse_scope *race;
    int status = rouse_race_open(&race, rouse_after(ROUSE_SEC(30)));
    for (size_t index = 0; index < count && !status; index++) {
        mirrors[index].race = race;
        mirrors[index].winner = winner;
        const rouse_spawn_options options = {.name = mirrors[index].name};
        status = rouse_spawn_with(race, ask, &mirrors[index], &options);
    }
    return rouse_scope_close(race, status);
}

static int run(void *arg) {
    (void)arg;
    struct mirror mirrors[] = {{.name = "east", .latency = ROUSE_SEC(20)},
                               {.name = "west", .latency = ROUSE_MS(10)},
                               {.name = "north", .latency = ROUSE_SEC(25)}};
    const char *winner = NULL;
    int status = first_answer(mirrors, 3, &winner);
    if (!status) printf("%s answered first\n", winner);
    return status;
}

int main(void) {
    int status = rouse_run(run, NULL, NULL);
    if (status) fprintf(stderr, "%s\n", rouse_error_detail());
    return status != 0;
}
