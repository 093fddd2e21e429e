/* Prepares a job: reads its launcher's command line, and makes that hand the preload and the
 * options to every rank on every host. */
#ifndef MPIWHY_LAUNCH_LAUNCHER_H
#define MPIWHY_LAUNCH_LAUNCHER_H

#include "launch/words.h"
#include "options/options.h"

enum launcher_kind { LAUNCHER_UNKNOWN, LAUNCHER_OPEN_MPI, LAUNCHER_HYDRA, LAUNCHER_SLURM };

struct launcher {
    enum launcher_kind kind;
    size_t at; /* its place in the command: it may follow `time`, `env` or the like */
};

/* May run the launcher with --version. */
struct launcher launcher_find(const struct words *command);

struct launcher_option {
    const char *name; /* in full, without dashes */
    char **value;     /* the word with its first value, if it takes one; a second follows that */
    size_t offset;    /* of the value in that word */
};

/* Reads the option at `*at`, and moves past its values. False where the options end: `*at` is then
 * the place of the program, or of the next ":", or command->count. */
bool launcher_read_option(const struct words *command, enum launcher_kind kind, size_t *at,
                          struct launcher_option *option);
size_t launcher_options_end(const struct words *command, enum launcher_kind kind, size_t from);

/* The place after the next ":" from `from` on, or 0 if there is none. */
size_t launcher_next_part(const struct words *command, size_t from);

/* Moves into this process's environment the values that the launcher's own options give to
 * MPIWHY_* variables, so that the tool and the ranks agree on them. */
void exports_adopt(const struct words *command, struct launcher launcher);

/* Edits the command so that it exports the variables in `names`. Where its own options set one,
 * this process's value takes its place, but an LD_PRELOAD is added to. Call preload_set first. */
void exports_add(struct words *command, struct launcher launcher, const struct words *names);

#define PRELOAD_NAME "libmpiwhy.so"
#define PRELOAD_FILE "lib/" PRELOAD_NAME

/* Sets a variable of this process, and adds its name to `names`. */
void variable_set(struct words *names, const char *name, const char *value);

/* Adds the library to this process's LD_PRELOAD. Says why and returns false if it cannot. */
bool preload_set(struct words *names);

/* How preload_set, which must have succeeded, named the library. */
const char *preload_entry(void);

/* `list`, a value of LD_PRELOAD, with `wanted` at its end and no other copy of the library. */
const char *preload_join(const char *list, const char *wanted);

/* Everything that is settled before a job starts. */
struct plan {
    struct words command;
    struct launcher launcher;
    struct options options;
    double time_limit; /* in seconds, whatever the job does; 0 for none */
    bool show_notes;   /* a healthy job gets more than its one line */
    char job[32];
};

/* Starts a plan for this command line. The options come from the site file and the environment,
 * then from what the launcher is told to export, then from the texts in `given` that are not NULL.
 */
void plan_init(struct plan *plan, char *const *argv, const char *const given[OPTION_COUNT]);

/* Gives the job an id, and puts the preload and the options into this process's environment and
 * into the command. Says why and returns false if it cannot. */
bool plan_prepare(struct plan *plan);

#endif
