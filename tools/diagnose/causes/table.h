/* Reads the table of known causes: the one that is built in, and a site's own. causes.table
 * explains the syntax and the members. */
#ifndef MPIWHY_DIAGNOSE_CAUSES_TABLE_H
#define MPIWHY_DIAGNOSE_CAUSES_TABLE_H

#include "base/strbuf.h"
#include "model/findings.h"

enum { CAUSE_SIGNALS_MAX = 4, CAUSE_FACTS_MAX = 4 };

enum cause_use { CAUSE_OF_KINDS, CAUSE_IN_MPI, CAUSE_BEFORE_JOB };

struct cause_fact {
    const char *event, *field, *test;
};

/* One set of a row's conditions, with what follows from it. Absent texts are NULL. */
struct cause {
    const char *name;
    size_t line;
    enum cause_use use;
    uint64_t kinds; /* a bit for each */
    const char *said, *frame, *lacks;
    int signals[CAUSE_SIGNALS_MAX];
    struct cause_fact facts[CAUSE_FACTS_MAX];
    size_t fact_count;
    bool has_layer, is_unsure;
    enum layer layer;
    const char *lead, *show, *cure;
};

struct cause_table {
    ARRAY(struct cause) rows;
    struct arena arena;
};

bool cause_has_conditions(const struct cause *cause);

/* Adds the rows of `text` after the others. At a mistake it adds none, and puts "line N: why" in
 * `error`. */
bool cause_table_read(struct cause_table *table, const char *text, size_t length,
                      struct strbuf *error);

#endif
