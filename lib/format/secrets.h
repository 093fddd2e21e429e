/* Passwords and tokens in a job's own text. Each is overwritten with as many letters X, so that
 * nothing moves. A secret is known by the name of its variable or option, or by its place in a URL.
 * All of this is async-signal-safe. */
#ifndef MPIWHY_FORMAT_SECRETS_H
#define MPIWHY_FORMAT_SECRETS_H

#include <stdbool.h>
#include <stddef.h>

/* Values to look for, each with a NUL after it. A zeroed struct knows none. */
struct secrets {
    size_t length;
    char values[32 * 1024];
};

void secrets_from_environment(struct secrets *secrets, char *const *environment);

/* `words` has a NUL after each, as in /proc/self/cmdline. */
void secrets_from_command(struct secrets *secrets, const char *words, size_t length);

/* Only the known values, so `bytes` need not be text. */
void secrets_mask_known(const struct secrets *secrets, char *bytes, size_t length);

/* Lines of events: masks the fields that quote the job. With `in_names`, also the known values in
 * all other fields, such as the names of files. */
void secrets_mask_events(const struct secrets *secrets, char *lines, size_t length, bool in_names);

/* A line of a program, in which only a string can be a secret. */
void secrets_mask_source(const struct secrets *secrets, char *line, size_t length);

#endif
