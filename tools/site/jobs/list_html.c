/* The list as one page with plots, of bounded size. */
#include "site/jobs/list.h"

#include "options/options.h"
#include "render/html/html.h"

#include <math.h>

enum { BARS = 12, JOB_ROWS = 100, PROBLEM_ROWS = 20, COLUMNS = 62, LONGEST_NAME = 48 };
enum { HOUR = 3600, DAY = 24 * HOUR };

static void write_recurring(struct strbuf *out, const struct job_list *list)
{
    markup_section(out, "recurring", "Hosts that recur in failures",
                   list->recurring.count
                       ? "Like jobs are those of the same user, program and number of hosts. "
                         "Deadlocks and mismatches, which no host causes, are left out."
                       : "No host is in more failed jobs than its share of like jobs explains.");
    for (size_t i = 0; i < list->recurring.count; i++)
        markup(out, "<div class='finding warning'><b>%s</b>: %s</div>\n",
               list->recurring.items[i].name, job_list_accusation(list, &list->recurring.items[i]));
    markup(out, "</section>\n");
}

static void write_key(struct strbuf *out)
{
    markup(out, "<p class=legend><span class=key><i class=lost></i>in failed jobs</span>"
                "<span class=key><i class=written></i>in other jobs</span></p>\n");
}

struct period {
    time_t first, step;
    size_t count;
    const char *format, *unit;
};

/* Whole hours or days of the local clock, as few to a column as will fit. */
static struct period period_of(const struct job_list *list)
{
    time_t first = 0, last = 0;
    for (size_t i = 0; i < list->all.jobs; i++) {
        time_t started = list->survey->jobs.items[i].started;
        first = started && (!first || started < first) ? started : first;
        last = started > last ? started : last;
    }
    struct tm calendar = { 0 };
    localtime_r(&first, &calendar);
    bool is_hourly = last - first < (time_t)(COLUMNS - 1) * HOUR;
    first -= (first + calendar.tm_gmtoff) % (is_hourly ? HOUR : DAY);
    time_t days = (last - first) / DAY / COLUMNS + 1, step = is_hourly ? HOUR : days * DAY;
    const char *unit = days > 1 ? arena_printf(list->words, "%ld days", (long)days) : "day";
    return (struct period){ first, step, (size_t)((last - first) / step + 1),
                            is_hourly ? "%Y-%m-%d %H:%M" : "%Y-%m-%d", is_hourly ? "hour" : unit };
}

static void write_history(struct strbuf *out, const struct job_list *list)
{
    struct period period = period_of(list);
    struct total columns[COLUMNS] = { 0 };
    double most = 0;
    for (size_t i = 0; i < list->all.jobs; i++) {
        const struct summary *job = &list->survey->jobs.items[i];
        if (!job->started)
            continue;
        struct total *column = &columns[(job->started - period.first) / period.step];
        total_add(column, job, 1);
        most = fmax(most, column->core_hours);
    }
    if (period.count < 2 || most <= 0)
        return;
    markup_section(
        out, "history",
        arena_printf(list->words, "Core-hours, by the %s in which jobs started", period.unit),
        NULL);
    write_key(out);
    markup(out, "<div class=axis>%s</div><div class=columns>\n", words_hours(most).text);
    for (size_t i = 0; i < period.count; i++) {
        const struct total *column = &columns[i];
        markup(out,
               "<div title='%s: %zu of %zu jobs failed, and lost %s of %s core-hours'>"
               "<i class=written style='height:%.1f%%'></i>"
               "<i class=lost style='height:%.1f%%'></i></div>\n",
               words_date(period.first + (time_t)i * period.step, period.format).text,
               column->failed, column->jobs, words_hours(column->lost_hours).text,
               words_hours(column->core_hours).text,
               100 * (column->core_hours - column->lost_hours) / most,
               100 * column->lost_hours / most);
    }
    time_t last = period.first + (time_t)(period.count - 1) * period.step;
    markup(out, "</div><div class=axis><span>%s</span><span>%s</span></div></section>\n",
           words_date(period.first, period.format).text, words_date(last, period.format).text);
}

static void write_bars(struct strbuf *out, const struct job_list *list, int by)
{
    const totals *groups = &list->groups[by];
    size_t shown = 0;
    while (shown < groups->count && shown < BARS && groups->items[shown].failed)
        shown++;
    if (!shown)
        return;
    markup_section(out, grouping_name(by),
                   arena_printf(list->words, "Core-hours lost, by %s", grouping_name(by)), NULL);
    markup(out, "<div class=bars>\n");
    struct total rest = { 0 };
    for (const struct total *total = groups->items; total < groups->items + groups->count;
         total++) {
        if (total >= groups->items + shown) {
            rest.jobs += total->failed > 0;
            rest.lost_hours += total->lost_hours;
            continue;
        }
        const char *count =
            by == BY_CAUSE ? arena_printf(list->words, "%s job%s", human_count(total->failed).text,
                                          human_plural(total->failed))
                           : arena_printf(list->words, "%s of %s job%s failed",
                                          human_count(total->failed).text,
                                          human_count(total->jobs).text, human_plural(total->jobs));
        markup_bar(out, words_shortened(list->words, total->name, LONGEST_NAME),
                   total->lost_hours / fmax(groups->items[0].lost_hours, 1e-9),
                   words_hours(total->lost_hours).text, count);
    }
    markup(out, "</div>");
    if (rest.jobs)
        markup(out, "<p class=aside>and %s more, which lost %s; <code>--by=%s</code> lists all</p>",
               human_count(rest.jobs).text, words_hours(rest.lost_hours).text, grouping_name(by));
    markup(out, "</section>\n");
}

static int compare_costs(const void *left, const void *right)
{
    const struct summary *a = *(const struct summary *const *)left;
    const struct summary *b = *(const struct summary *const *)right;
    int order = COMPARE(b->failed, a->failed);
    order = order ? order : COMPARE(summary_lost_hours(b), summary_lost_hours(a));
    order = order ? order : COMPARE(b->words != NULL, a->words != NULL);
    return order ? order : COMPARE(a, b);
}

static void write_jobs(struct strbuf *out, const struct job_list *list)
{
    ARRAY(const struct summary *) jobs = { 0 };
    struct table table = { 0 };
    for (size_t i = 0; i < list->all.jobs; i++)
        ARRAY_PUSH(&jobs, &list->survey->jobs.items[i]);
    ARRAY_SORT(&jobs, compare_costs);
    for (size_t i = 0; i < jobs.count && i < JOB_ROWS; i++)
        job_list_add_row(list, jobs.items[i], &table);
    if (jobs.count > JOB_ROWS)
        table_row(&table, "and %s more; --format=csv lists all",
                  human_count(jobs.count - JOB_ROWS).text);
    markup_titled_table(out, "jobs", "Jobs, the costliest failure first", &table);
    ARRAY_FREE(&jobs);
}

static void write_problems(struct strbuf *out, const struct catalog *catalog)
{
    struct table table = { 0 };
    for (size_t i = 0; i < catalog->problems.count && i < PROBLEM_ROWS; i++)
        table_row(&table, "%s %s", catalog->problems.items[i].path,
                  catalog->problems.items[i].text);
    if (catalog->problems.count > PROBLEM_ROWS)
        table_row(&table, "and %zu more", catalog->problems.count - PROBLEM_ROWS);
    if (catalog->closed_folders)
        table_row(&table, "no permission to open %zu folder%s", catalog->closed_folders,
                  human_plural(catalog->closed_folders));
    markup_titled_table(out, "problems", "Left out", &table);
}

void job_list_html(const struct job_list *list, const struct render_options *options,
                   struct strbuf *out)
{
    (void)options;
    markup_start(out, "jobs");
    markup(out, "<header><h1>%s</h1><p class=aside>as of %s · mpiwhy %s</p></header>\n",
           job_list_headline(list), words_date(time(NULL), "%Y-%m-%d %H:%M %Z").text,
           MPIWHY_VERSION);
    if (list->all.failed)
        write_recurring(out, list);
    write_history(out, list);
    for (int by = 0; by < GROUPINGS; by++)
        if (list->by == BY_NOTHING || list->by == by)
            write_bars(out, list, by);
    write_jobs(out, list);
    write_problems(out, &list->survey->catalog);
    markup(out, "<footer><p class=aside>All of a failed job's time counts as lost, although it may "
                "have saved some of its work.</p></footer>\n</html>\n");
}
