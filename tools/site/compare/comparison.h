/* Why one run was slower than another. Text is safe to show, and lasts as long as A's job. */
#ifndef MPIWHY_SITE_COMPARE_COMPARISON_H
#define MPIWHY_SITE_COMPARE_COMPARISON_H

#include "site/compare/run.h"

struct slow_cause {
    const char *rule;
    bool likely; /* both a change and its effect were measured; otherwise only possible */
    const char *summary, *evidence, *hint; /* the last two may be NULL */
    struct rankset ranks;                  /* of the slower run; mostly empty */
};

/* What differed, in the order A, B. */
struct difference {
    const char *name, *values[2];
    enum { OF_LAYOUT, OF_PROGRAM, OF_MPI, OF_THREADS, OF_SYSTEM } subject;
};

/* A part of the time in both runs; zeroed in one that lacks it. */
struct change {
    struct part parts[2];
    const char *name, *call;
    double extra; /* in the slower run */
};

typedef ARRAY(struct change) changes;

struct comparison {
    struct run runs[2];
    const struct run *fast, *slow; /* A and B, if they are alike */
    enum { RUNS_ALIKE, B_SLOWER, B_FASTER } outcome;
    double extra;                    /* seconds */
    ARRAY(struct slow_cause) causes; /* the likeliest first */
    ARRAY(const char *) warnings;
    ARRAY(struct difference) differences;
    changes sites, peers; /* with the most extra time first */
    struct arena *words;
};

/* Returns NULL, or why the runs cannot be compared. Free it either way. */
const char *comparison_make(struct comparison *comparison, const struct job *a,
                            const struct job *b);
void comparison_free(struct comparison *comparison);

typedef void comparison_writer(const struct comparison *comparison,
                               const struct render_options *options, struct strbuf *out);

comparison_writer comparison_text, comparison_json, comparison_html;

/* Its steps. */

void differences_find(struct comparison *comparison);
const struct difference *difference_named(const struct comparison *comparison, const char *name);

void slow_causes_find(struct comparison *comparison);

#endif
