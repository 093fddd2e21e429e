/* Causes that lie long before a failure, or lead to none: breaches of MPI's rules that MPI let
 * pass, leaks, and loops on a NaN. */
#ifndef MPIWHY_DIAGNOSE_MISUSE_MISUSE_H
#define MPIWHY_DIAGNOSE_MISUSE_MISUSE_H

#include "model/findings.h"
#include "model/job.h"

/* After deaths and hangs, since it may explain one of them. */
void diagnose_misuse(const struct job *job, struct findings *findings);

/* Its parts. */
void breaches_report(const struct job *job, struct findings *findings);
void signatures_report(const struct job *job, struct findings *findings);
void partition_sizes_report(const struct job *job, struct findings *findings);
void accesses_report(const struct job *job, struct findings *findings);
void leaks_report(const struct job *job, struct findings *findings);
void livelock_report(const struct job *job, struct findings *findings);

/* A certain finding of kind `misuse`, in the world of `rank`. */
struct finding *misuse_add(struct findings *findings, const struct rank *rank, const char *rule,
                           enum severity severity);

/* Whether the first error is one that a breach can lead to. Not if the program itself gave up, or
 * was ended from outside. */
bool breach_may_explain(const struct findings *findings);

/* The finding explains those before it: they now follow from it. */
void misuse_put_first(struct finding *finding);

/* Adds the site, and returns "MPI_Send at main.c:9". `stack` may be NULL. */
const char *misuse_site(struct finding *finding, const struct rank *rank, const char *call,
                        uint64_t address, const struct stack *stack);

/* The same for the call that an event is about. */
struct job_event;
const char *misuse_event_site(struct finding *finding, const struct rank *rank,
                              const struct job_event *event);

#endif
