/* Short ways to build a job's calls and to check what the diagnosis makes of them. A test case that
 * uses them has verdict_tear_down as its checked teardown. */
#ifndef MPIWHY_TEST_VERDICT_H
#define MPIWHY_TEST_VERDICT_H

#include "model/findings.h"
#include "support/builder.h"

#include <check.h>

/* CALL(Recv, .peer = 1) is on MPI_COMM_WORLD, at the line of main.c that it has in the test. */
#define CALL(name, ...)                                                                            \
    ((struct state_call){ .call = CALL_##name, .site = verdict_site(__LINE__), __VA_ARGS__ })

extern struct builder *built;

void verdict_start(int size);
void verdict_tear_down(void);
uint64_t verdict_site(int line);

/* These diagnose the job as built so far. What they return lasts until the next does. */
const struct findings *verdict_all(void);
const struct finding *verdict_first(void); /* error or warning; NULL if there is none */

/* "deadlock 0-1 certain", "stalled-rank 2", or "none". */
const char *verdict_brief(void);
#define ASSERT_VERDICT(expected) ck_assert_str_eq(verdict_brief(), expected)

/* The first finding's summary, evidence and hint. */
const char *verdict_words(void);
#define ASSERT_SAYS(part) ck_assert_msg(strstr(verdict_words(), part), "%s", verdict_words())

#endif
