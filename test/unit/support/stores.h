/* A rank's store with a real keeper, in a directory of the test's own. */
#ifndef MPIWHY_TEST_STORES_H
#define MPIWHY_TEST_STORES_H

#include <limits.h>

#include "model/job.h"
#include "record/store/store.h"
#include "record/tables/log.h"

extern const enum link_storage MODES[2];
extern char root[PATH_MAX / 2];

/* Each test works in a directory of its own, where the file "said" is standard error. */
void launch_as(const char *rank, const char *size);
struct state *open_in(const char *directory, enum link_storage storage);
struct state *open_as_rank_0(enum link_storage storage);

/* The one path under the test's directory that matches. */
const char *only(const char *pattern);

/* As merge would find it now. It lasts until the next call. */
const struct rank *stored(const char *pattern, int rank);

/* An end that the keeper stores at once, and that gives the rank a log. */
void abort_and_finish(struct state *state);
size_t read_into(const char *path, void *buffer, size_t size);
char *text_of(const char *path);
size_t count_matches(const char *pattern);
void log_number(enum event_kind kind, int64_t number);
void assert_said_once(const char *reason);
void run_in_child(void (*action)(void), int expected_status);

/* The keeper's last act is to give back the room that it had reserved. */
void await_last_copy(void);

#endif
