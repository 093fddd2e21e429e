/* What the formats share, and the text. */
#include "site/jobs/list.h"

#include "base/text.h"
#include "options/options.h"
#include "render/text/text.h"

#include <limits.h>
#include <math.h>

enum { LEADING_CAUSES = 5, LONGEST_NAME = 32 };

void job_list_make(struct job_list *list, struct survey *survey, int by)
{
    const struct summary *jobs = survey->jobs.items;
    size_t count = survey->jobs.count;
    *list = (struct job_list){ .survey = survey, .by = by, .words = &survey->arena };
    if (!count)
        return;
    list->all = total_of(jobs, count);
    list->recurring = recurring_find(jobs, count);
    for (int i = 0; i < GROUPINGS; i++)
        list->groups[i] = totals_by(i, jobs, count);
}

void job_list_free(struct job_list *list)
{
    ARRAY_FREE(&list->recurring);
    for (int i = 0; i < GROUPINGS; i++)
        ARRAY_FREE(&list->groups[i]);
}

struct human words_hours(double hours)
{
    struct human words;
    if (hours >= 9.95 || hours <= 0)
        return human_count((uint64_t)fmin(fmax(hours, 0) + 0.5, 1e18));
    snprintf(words.text, sizeof words.text, "%.*f", (int)fmin(6, 1 - floor(log10(hours))), hours);
    return words;
}

struct human words_date(time_t time, const char *format)
{
    struct human words = { "" };
    struct tm calendar;
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
    if (time && localtime_r(&time, &calendar))
        strftime(words.text, sizeof words.text, format, &calendar);
#pragma GCC diagnostic pop
    return words;
}

static double percent(double part, double whole)
{
    return whole > 0 ? 100 * part / whole : 0;
}

const char *job_list_headline(const struct job_list *list)
{
    const struct total *all = &list->all;
    size_t running = 0, hung = 0, doubtful = 0;
    for (size_t i = 0; i < all->jobs; i++) {
        const struct summary *job = &list->survey->jobs.items[i];
        running += job->running;
        hung += job->running && job->failed;
        doubtful += !job->running && !job->failed && job->words;
    }
    if (!all->jobs)
        return list->survey->since > 0 ? "no job is that recent" : "no jobs";
    struct strbuf line = { 0 };
    strbuf_printf(&line, "%s job%s took %s core-hours; ", human_count(all->jobs).text,
                  human_plural(all->jobs), words_hours(all->core_hours).text);
    if (all->failed)
        strbuf_printf(&line, "%s failed, and lost %s (%.0f%%)", human_count(all->failed).text,
                      words_hours(all->lost_hours).text, percent(all->lost_hours, all->core_hours));
    else
        strbuf_add(&line, "none is known to have failed");
    if (doubtful)
        strbuf_printf(&line, "; %s ended with a warning or gaps in the records",
                      human_count(doubtful).text);
    if (running)
        strbuf_printf(&line, "; %s still run%s", human_count(running).text,
                      running == 1 ? "s" : "");
    if (hung)
        strbuf_printf(&line, ", %s with an error", human_count(hung).text);
    return strbuf_finish(&line, list->words);
}

const char *job_list_accusation(const struct job_list *list, const struct recurring_host *host)
{
    struct strbuf line = { 0 };
    strbuf_printf(&line, "%zu of the %zu jobs on %s failed, where like jobs explain %.1f ",
                  host->failed, host->jobs, host->name, host->expected);
    if (host->chance < 1e-6)
        strbuf_add(&line, "(by chance, under 1 in a million). ");
    else
        strbuf_printf(&line, "(by chance, 1 in %s). ",
                      human_count((uint64_t)(1 / host->chance)).text);
    if (host->programs == 1)
        strbuf_add(&line, "All ran one user's program, so its input may be the cause.");
    else if (host->users == 1)
        strbuf_printf(&line, "They ran %zu programs of one user.", host->programs);
    else
        strbuf_printf(&line, "They were the jobs of %zu users.", host->users);
    if (host->blamed)
        strbuf_printf(&line, " In %zu, the rank at fault was there.", host->blamed);
    return strbuf_finish(&line, list->words);
}

static const char *verdict_words(const struct job_list *list, const struct summary *job)
{
    if (job->severity) {
        const char *kind = arena_printf(list->words, "%s: ", job->kind);
        return arena_printf(list->words, "%s%s%s%s", job->running ? "running, " : "",
                            job->failed ? "" : "warning, ",
                            text_starts_with(job->words, kind) ? "" : kind, job->words);
    }
    return job->words ? arena_printf(list->words, "%s: %s", job->status, job->words) : job->verdict;
}

void job_list_add_row(const struct job_list *list, const struct summary *job, struct table *table)
{
    table->heading = "job\tstarted\tuser\tprogram\tranks\ttime\tcore-h\tverdict";
    table->numeric = 1 << 4 | 1 << 5 | 1 << 6;
    table_row(table, "%s\t%s\t%s\t%s\t%d\t%s\t%s\t%s", job->id,
              words_date(job->started, "%Y-%m-%d %H:%M").text, job->user,
              words_shortened(list->words, text_basename(job->program), LONGEST_NAME), job->size,
              human_duration(job->seconds).text, words_hours(job->core_hours).text,
              verdict_words(list, job));
}

static void write_totals(const struct page *page, const struct job_list *list, int by, size_t limit)
{
    const totals *groups = &list->groups[by];
    struct table table = {
        .heading = arena_printf(list->words, "%s\tjobs\tfailed\tcore-hours\tlost\tof all lost\t%s",
                                grouping_name(by), by == BY_CAUSE ? "" : "chiefly to"),
        .numeric = 0x3e,
    };
    for (size_t i = 0; i < groups->count && i < limit; i++) {
        const struct total *total = &groups->items[i];
        table_row(&table, "%s\t%s\t%s\t%s\t%s\t%.0f%%\t%s", total->name,
                  human_count(total->jobs).text, human_count(total->failed).text,
                  words_hours(total->core_hours).text, words_hours(total->lost_hours).text,
                  percent(total->lost_hours, list->all.lost_hours),
                  by != BY_CAUSE && total->cause ? total->cause : "");
    }
    if (groups->count > limit)
        table_row(&table, "and %zu more: see --by=%s", groups->count - limit, grouping_name(by));
    if (groups->count) {
        strbuf_add_char(page->out, '\n');
        page_table(page, 0, &table);
    }
}

/* The newest job and the sums come last, where a terminal leaves them in view. */
void job_list_text(const struct job_list *list, const struct render_options *options,
                   struct strbuf *out)
{
    struct render_options wide = *options;
    wide.width = INT_MAX; /* a job to a line, for grep */
    struct strbuf text = { 0 };
    struct page prose = { &text, options }, rows = { &text, &wide };
    if (list->by == BY_NOTHING && list->all.jobs) {
        struct table table = { 0 };
        for (size_t i = list->all.jobs; i-- > 0;)
            job_list_add_row(list, &list->survey->jobs.items[i], &table);
        page_table(&rows, 0, &table);
        strbuf_add_char(&text, '\n');
    }
    page_printf(&prose, STYLE_BOLD, "%s", job_list_headline(list));
    strbuf_add_char(&text, '\n');
    if (list->by == BY_NOTHING)
        write_totals(&rows, list, BY_CAUSE, LEADING_CAUSES);
    else
        write_totals(&rows, list, list->by, SIZE_MAX);
    if (list->recurring.count)
        page_heading(&prose, "hosts that recur in failures, deadlocks and mismatches aside");
    for (size_t i = 0; i < list->recurring.count; i++) {
        strbuf_add(&text, "  ");
        page_wrap(&prose, 4, job_list_accusation(list, &list->recurring.items[i]));
    }
    page_finish(&prose, out);
}
