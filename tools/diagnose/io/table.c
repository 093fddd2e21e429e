/* The table of ranks in an I/O finding. */
#include "base/human.h"
#include "diagnose/io/report.h"

#include <string.h>

enum { ROWS_MAX = 6 };

/* Ranks that tell the same story. */
struct row {
    struct rankset ranks;
    const struct io_event *event; /* the first rank's first */
    int64_t times, asked, done;   /* of each rank */
    byte_ranges lacking;
};

/* Adds up one rank's events of its most direct check. Returns the index of the next rank's. */
static size_t sum_rank(const io_events *events, size_t index, struct row *row)
{
    const struct io_event *first = events->items[index];

    *row = (struct row){ .event = first };
    for (; index < events->count && events->items[index]->caller.rank == first->caller.rank;
         index++) {
        const struct io_fault *fault = &events->items[index]->fault;
        if (fault->check != first->fault.check)
            continue;
        row->times = io_add_bytes(row->times, fault->times);
        row->asked =
            row->asked < 0 || fault->asked < 0 ? -1 : io_add_bytes(row->asked, fault->asked);
        row->done = row->done < 0 || fault->done < 0 ? -1 : io_add_bytes(row->done, fault->done);
    }
    return index;
}

static bool rows_alike(const struct row *a, const struct row *b)
{
    const struct io_caller *x = &a->event->caller, *y = &b->event->caller;

    return a->asked == b->asked && a->done == b->done && a->times == b->times &&
           a->event->fault.check == b->event->fault.check && strcmp(x->call, y->call) == 0 &&
           place_source(x->place) == place_source(y->place);
}

static void add_amount(struct strbuf *text, const struct row *row, int64_t unit, const char *noun)
{
    if (row->done >= 0)
        strbuf_printf(text, "%s of ", human_count((uint64_t)(row->done / unit)).text);
    strbuf_printf(text, "%s %s", human_count((uint64_t)(row->asked / unit)).text, noun);
}

static void add_amounts(struct strbuf *text, const struct row *row)
{
    int64_t value_bytes = row->event->fault.value_bytes;

    if (row->asked < 0)
        return;
    bool in_values = value_bytes > 1 && row->asked > value_bytes;
    if (in_values) {
        add_amount(text, row, value_bytes, "values");
        strbuf_add(text, " (");
    }
    add_amount(text, row, 1, "bytes");
    strbuf_printf(text, "%s%s%s", in_values ? ")" : "", row->done < 0 ? " asked" : "",
                  row->ranks.count > 1 ? " each" : "");
    if (row->times > 1)
        strbuf_printf(text, " in %s calls", human_count((uint64_t)row->times).text);
}

static void add_row(struct finding *finding, struct row *row)
{
    struct strbuf text = { 0 };

    strbuf_printf(&text, "%s\t%s\t", rankset_phrase(&row->ranks).text,
                  io_caller_text(finding, &row->event->caller));
    add_amounts(&text, row);
    ranges_join(&row->lacking);
    if (row->lacking.count > 0)
        strbuf_printf(&text, "%s%sbytes %s missing", row->asked < 0 ? "" : "\t",
                      row->event->fault.sparse ? "some of " : "", ranges_text(&row->lacking).text);
    finding_evidence(finding, "%s", strbuf_text(&text));
    strbuf_free(&text);
}

void io_report_table(struct finding *finding, const io_events *events)
{
    struct row rows[ROWS_MAX], next;
    size_t count = 0, left_out = 0;

    for (size_t i = 0, end; i < events->count; i = end) {
        end = sum_rank(events, i, &next);
        size_t k = 0;
        while (k < count && !rows_alike(&rows[k], &next))
            k++;
        if (k == ROWS_MAX) {
            left_out++;
            continue;
        }
        if (k == count)
            rows[count++] = next;
        rankset_add(&rows[k].ranks, next.event->caller.rank->number);
        for (size_t e = i; e < end; e++)
            io_add_own_range(&rows[k].lacking, &events->items[e]->fault);
    }
    for (size_t k = 0; k < count; k++) {
        add_row(finding, &rows[k]);
        rankset_free(&rows[k].ranks);
        ARRAY_FREE(&rows[k].lacking);
    }
    if (left_out > 0)
        finding_evidence(finding, "and %s more rank%s", human_count(left_out).text,
                         human_plural(left_out));
}
