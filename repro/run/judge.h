/* Turns a trial into a result. */
#ifndef REPRO_JUDGE_H
#define REPRO_JUDGE_H

#include "run/result.h"
#include "run/trial.h"

/* A control passes by being caught, or where the evidence is thin, by not being ruled out. */
enum verdict verdict_of(const struct finding *finding, enum diagnosis planted,
                        bool evidence_is_full);
/* Before trial_finish. Takes the trial's captures. */
void judge_trial(struct trial *trial, struct finding finding, struct result *result);
void judge_skipped(const char *reason, struct result *result);

/* These append to a replay command. The second leaves out a time that is the usual one. */
void replay_add_option(struct text *command, const char *option, const char *value);
void replay_add_time(struct text *command, const char *option, int64_t value_ms, int64_t usual_ms);

#endif
