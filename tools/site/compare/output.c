/* A comparison as text, JSON or HTML. */
#include "site/compare/comparison.h"

#include "base/text.h"
#include "render/html/html.h"
#include "render/text/text.h"

#include <jansson.h>
#include <math.h>

enum { ROWS = 8, LONGEST_NAME = 56, COMPARISON_VERSION = 1, SIGNIFICANT_DIGITS = 6 };

static const double SMALLEST_PART = 0.02; /* of the slower run, for a row to be shown */

#define WORDS(...) arena_printf(comparison->words, __VA_ARGS__)

static const char *name_of(const struct comparison *comparison, const struct change *change)
{
    const char *name = words_shortened(comparison->words, change->name, LONGEST_NAME);
    return change->call ? WORDS("%s in %s", change->call, name) : name;
}

static const char *headline_of(const struct comparison *comparison)
{
    const struct run *fast = comparison->fast, *slow = comparison->slow;
    const char *times = WORDS("(%s against %s)", human_duration(slow->seconds).text,
                              human_duration(fast->seconds).text);
    if (comparison->outcome == RUNS_ALIKE)
        return WORDS("the runs are alike: B took about as long as A %s", times);
    const char *start =
        WORDS("%s%s took %s%.1f times as long as %s %s",
              comparison->outcome == B_FASTER ? "B was the faster. " : "", slow->name,
              slow->overview.status == JOB_FINISHED ? "" : "at least ",
              slow->seconds / fmax(fast->seconds, STATE_TICK_MS / 1000.0), fast->name, times);
    const struct slow_cause *cause = comparison->causes.items;
    if (cause)
        return WORDS("%s%s%s", start, cause->likely ? ": " : "; the cause is not certain, but ",
                     cause->summary);
    const struct change *most = comparison->sites.items;
    return WORDS("%s. The records do not show why; %.0f%% of the extra time was %s%s", start,
                 fmin(100, 100 * most->extra / comparison->extra), most->call ? "in " : "",
                 name_of(comparison, most));
}

static const char *run_words(const struct comparison *comparison, const struct run *run)
{
    return WORDS("job %s, %s, %u rank%s on %zu host%s", run->job->id,
                 text_basename(run->job->worlds.items[0]->program), run->job->rank_count,
                 human_plural(run->job->rank_count), run->overview.hosts,
                 human_plural(run->overview.hosts));
}

static bool is_shown(const struct comparison *comparison, const struct change *change)
{
    return fabs(change->extra) >= fmax(SMALLEST_PART * comparison->slow->seconds, 0.05);
}

static struct table table_of_changes(const struct comparison *comparison, const changes *list)
{
    bool has_calls = list == &comparison->sites;
    struct table table = { .heading = has_calls ? "extra\tA\tB\tcalls in A\tin B\twhere"
                                                : "extra\tA\tB\tpeer's host",
                           .numeric = has_calls ? 0x1f : 0x7 };
    size_t wanted = 0;
    for (const struct change *change = list->items; change < list->items + list->count; change++) {
        if (!is_shown(comparison, change) || ++wanted > ROWS)
            continue;
        const struct part *parts = change->parts;
        const char *calls = change->call
                                ? WORDS("%s\t%s\t", human_rounded((double)parts[0].calls).text,
                                        human_rounded((double)parts[1].calls).text)
                                : "\t\t";
        table_row(&table, "%c%s\t%s\t%s\t%s%s", change->extra < 0 ? '-' : '+',
                  human_duration(fabs(change->extra)).text, human_duration(parts[0].seconds).text,
                  human_duration(parts[1].seconds).text, has_calls ? calls : "",
                  name_of(comparison, change));
    }
    if (wanted > ROWS)
        table_row(&table, "and %zu more; --format=json lists all", wanted - ROWS);
    return table;
}

static struct table table_of_differences(const struct comparison *comparison)
{
    struct table table = { .heading = "\tA\tB" };
    for (size_t i = 0; i < comparison->differences.count; i++) {
        const struct difference *row = &comparison->differences.items[i];
        table_row(&table, "%s\t%s\t%s", row->name, row->values[0], row->values[1]);
    }
    if (!table.rows.count) {
        table.heading = NULL;
        table_row(&table, "nothing that is recorded");
    }
    return table;
}

/* With one host, all peers are on it. */
static bool has_peer_hosts(const struct comparison *comparison)
{
    return comparison->fast->overview.hosts > 1 || comparison->slow->overview.hosts > 1;
}

static void write_line(const struct page *page, enum style style, const char *label,
                       const char *text)
{
    if (!text)
        return;
    page_printf(page, style, "%s", label);
    page_wrap(page, 4, text);
}

static void write_table(const struct page *page, const char *heading, struct table table)
{
    if (table.rows.count) {
        page_heading(page, heading);
        page_table(page, 2, &table);
    }
}

void comparison_text(const struct comparison *comparison, const struct render_options *options,
                     struct strbuf *out)
{
    struct page page = { &(struct strbuf){ 0 }, options };
    page_printf(&page, STYLE_BOLD, "mpiwhy: %s", headline_of(comparison));
    strbuf_add_char(page.out, '\n');
    for (size_t i = 0; i < comparison->causes.count; i++) {
        const struct slow_cause *cause = &comparison->causes.items[i];
        write_line(&page, STYLE_BOLD,
                   cause->likely ? "also: " : "perhaps also: ", i ? cause->summary : NULL);
        write_line(&page, STYLE_PLAIN, "  ", cause->evidence);
        write_line(&page, STYLE_NOTE, "  hint: ", cause->hint);
    }
    for (size_t i = 0; i < comparison->warnings.count; i++)
        write_line(&page, STYLE_WARNING, "warning: ", comparison->warnings.items[i]);
    strbuf_add_char(page.out, '\n');
    write_line(&page, STYLE_BOLD, "A: ", run_words(comparison, &comparison->runs[0]));
    write_line(&page, STYLE_BOLD, "B: ", run_words(comparison, &comparison->runs[1]));
    if (comparison->outcome != RUNS_ALIKE) {
        write_table(&page,
                    WORDS("where %s's extra time went, for the mean rank", comparison->slow->name),
                    table_of_changes(comparison, &comparison->sites));
        if (has_peer_hosts(comparison))
            write_table(&page, "its time in MPI, by peer",
                        table_of_changes(comparison, &comparison->peers));
    }
    write_table(&page, "what differed", table_of_differences(comparison));
    page_finish(&page, out);
}

static void write_bars(struct strbuf *out, const struct comparison *comparison, const changes *list,
                       const char *id, const char *title)
{
    size_t count = 0;
    while (count < list->count && count < ROWS && list->items[count].extra > 0 &&
           is_shown(comparison, &list->items[count]))
        count++;
    if (!count)
        return;
    markup_section(out, id, title, "For the mean rank.");
    markup(out, "<div class=bars>\n");
    for (const struct change *change = list->items; change < list->items + count; change++)
        markup_bar(out, name_of(comparison, change), change->extra / list->items[0].extra,
                   WORDS("+%s", human_duration(change->extra).text),
                   WORDS("%s in A, %s in B", human_duration(change->parts[0].seconds).text,
                         human_duration(change->parts[1].seconds).text));
    markup(out, "</div></section>\n");
}

void comparison_html(const struct comparison *comparison, const struct render_options *options,
                     struct strbuf *out)
{
    (void)options;
    markup_start(out, "two runs");
    markup(out, "<header><h1>%s</h1><p class=aside>A: %s · B: %s · mpiwhy %s</p></header>\n",
           headline_of(comparison), run_words(comparison, &comparison->runs[0]),
           run_words(comparison, &comparison->runs[1]), MPIWHY_VERSION);
    for (size_t i = 0; i < comparison->causes.count; i++) {
        const struct slow_cause *cause = &comparison->causes.items[i];
        markup(out,
               "<div class='finding note'><b>%s</b> <span "
               "class=aside>%s</span><p>%s</p><p>%s%s</p></div>\n",
               cause->summary, cause->likely ? "likely" : "possible",
               cause->evidence ? cause->evidence : "", cause->hint ? "hint: " : "",
               cause->hint ? cause->hint : "");
    }
    for (size_t i = 0; i < comparison->warnings.count; i++)
        markup(out, "<div class='finding warning'>%s</div>\n", comparison->warnings.items[i]);
    if (comparison->outcome != RUNS_ALIKE) {
        write_bars(out, comparison, &comparison->sites, "sites", "Where the extra time went");
        if (has_peer_hosts(comparison))
            write_bars(out, comparison, &comparison->peers, "peers",
                       "The extra time in MPI, by the peer's host");
    }
    struct table differences = table_of_differences(comparison);
    markup_titled_table(out, "differences", "What differed", &differences);
    markup(out, "</html>\n");
}

static json_t *run_value(const struct run *run)
{
    return json_pack("{s:s, s:s, s:i, s:I, s:s, s:f, s:f, s:f, s:f, s:f}", "id", run->job->id,
                     "program", run->job->worlds.items[0]->program, "size",
                     run->job->worlds.items[0]->size, "hosts", (json_int_t)run->overview.hosts,
                     "status", job_status_name(run->overview.status), "seconds", run->seconds,
                     "init_seconds", run->starting, "mpi_seconds", run->in_mpi, "outside_seconds",
                     run->outside, "finalize_seconds", run->ending);
}

static json_t *cause_value(const struct slow_cause *cause)
{
    json_t *ranks = json_array();
    RANKSET_FOR_EACH (rank, &cause->ranks)
        json_array_append_new(ranks, json_integer(rank));
    return json_pack("{s:s, s:b, s:s, s:s?, s:s?, s:o}", "rule", cause->rule, "likely",
                     cause->likely, "summary", cause->summary, "evidence", cause->evidence, "hint",
                     cause->hint, "ranks", ranks);
}

static json_t *changes_value(const changes *list, const char *key)
{
    json_t *array = json_array();
    for (const struct change *change = list->items; change < list->items + list->count; change++) {
        const struct part *a = &change->parts[0], *b = &change->parts[1];
        json_t *object = json_pack("{s:s*, s:s, s:f, s:f, s:f}", "call", change->call, key,
                                   change->name, "extra_seconds", change->extra, "a_seconds",
                                   a->seconds, "b_seconds", b->seconds);
        if (change->call)
            json_object_update_new(
                object, json_pack("{s:I, s:I, s:I, s:I}", "a_calls", (json_int_t)a->calls,
                                  "b_calls", (json_int_t)b->calls, "a_bytes", (json_int_t)a->bytes,
                                  "b_bytes", (json_int_t)b->bytes));
        json_array_append_new(array, object);
    }
    return array;
}

void comparison_json(const struct comparison *comparison, const struct render_options *options,
                     struct strbuf *out)
{
    static const char *const outcomes[] = {
        [RUNS_ALIKE] = "alike", [B_SLOWER] = "slower", [B_FASTER] = "faster"
    };
    (void)options;
    json_set_alloc_funcs(xmalloc, free);
    json_t *causes = json_array(), *warnings = json_array(), *differences = json_array();
    for (size_t i = 0; i < comparison->causes.count; i++)
        json_array_append_new(causes, cause_value(&comparison->causes.items[i]));
    for (size_t i = 0; i < comparison->warnings.count; i++)
        json_array_append_new(warnings, json_string(comparison->warnings.items[i]));
    for (size_t i = 0; i < comparison->differences.count; i++) {
        const struct difference *row = &comparison->differences.items[i];
        json_array_append_new(differences, json_pack("{s:s, s:s, s:s}", "name", row->name, "a",
                                                     row->values[0], "b", row->values[1]));
    }
    json_t *document =
        json_pack("{s:i, s:s, s:s, s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "version",
                  COMPARISON_VERSION, "verdict", outcomes[comparison->outcome], "summary",
                  headline_of(comparison), "a", run_value(&comparison->runs[0]), "b",
                  run_value(&comparison->runs[1]), "causes", causes, "warnings", warnings,
                  "differences", differences, "sites", changes_value(&comparison->sites, "place"),
                  "peers", changes_value(&comparison->peers, "host"));
    char *text = json_dumps(document, JSON_INDENT(1) | JSON_REAL_PRECISION(SIGNIFICANT_DIGITS));
    strbuf_printf(out, "%s\n", text ? text : "null");
    free(text);
    json_decref(document);
}
