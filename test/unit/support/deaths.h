/* Builds jobs that die or stall on several hosts, and checks what is said about them. */
#ifndef MPIWHY_TEST_DEATHS_H
#define MPIWHY_TEST_DEATHS_H

#include "model/findings.h"
#include "support/builder.h"

/* All ranks are on host 0, and left MPI_Init at time 0. */
struct builder *cluster_create(int size);

/* Moves a rank to "nodeN", whose clock is N hours ahead. Do this before giving it any time. */
void cluster_place(struct builder *builder, int rank, int host);

/* Each ends the rank so many seconds after MPI_Init. */
struct state_end *cluster_end(struct builder *builder, int rank, enum state_end_how how, double at);
void cluster_vanish(struct builder *builder, int rank, double at);
void cluster_terminate(struct builder *builder, int rank, double at);

/* Runs the diagnoses of deaths, start-up and environment. The findings last until the next call. */
struct findings *cluster_diagnose(struct builder *builder);

/* Frees the builder and the findings. */
void cluster_destroy(struct builder *builder);

/* The first finding of this kind, which must be there, be this grave and name these ranks. */
struct finding *expect_finding(enum finding_kind kind, enum severity severity, const char *ranks);

/* Fails unless the summary, the evidence or the hint has this text. */
void expect_words(const struct finding *finding, const char *text);

#endif
