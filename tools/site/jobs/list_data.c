/* The list for programs and spreadsheets. */
#include "site/jobs/list.h"

#include "options/options.h"

#include <string.h>

enum { LIST_VERSION = 1, SIGNIFICANT_DIGITS = 10, LONGEST_CELL = 32000 /* Excel takes 32,767 */ };

static json_t *total_value(const struct total *total)
{
    return json_pack("{s:s*, s:I, s:I, s:f, s:f, s:s*}", "name", total->name, "jobs",
                     (json_int_t)total->jobs, "failed", (json_int_t)total->failed, "core_hours",
                     total->core_hours, "lost_core_hours", total->lost_hours, "chief_cause",
                     total->cause);
}

static json_t *recurring_value(const struct recurring_host *host)
{
    return json_pack("{s:s, s:I, s:I, s:f, s:f, s:I, s:I, s:I}", "name", host->name, "jobs",
                     (json_int_t)host->jobs, "failed", (json_int_t)host->failed, "expected",
                     host->expected, "chance", host->chance, "blamed", (json_int_t)host->blamed,
                     "users", (json_int_t)host->users, "programs", (json_int_t)host->programs);
}

/* Frees the value. Each is a line, and the whole document is never held as a tree. */
static void add_value(struct strbuf *out, size_t index, json_t *value)
{
    char *text = json_dumps(value, JSON_REAL_PRECISION(SIGNIFICANT_DIGITS));
    strbuf_printf(out, "%s\n  %s", index ? "," : "", text ? text : "null");
    free(text);
    json_decref(value);
}

void job_list_json(const struct job_list *list, const struct render_options *options,
                   struct strbuf *out)
{
    const struct catalog *catalog = &list->survey->catalog;
    (void)options;
    strbuf_printf(out, "{\"version\": %d,\n \"total\":", LIST_VERSION);
    add_value(out, 0, total_value(&list->all));
    strbuf_add(out, ",\n \"jobs\": [");
    for (size_t i = 0; i < list->all.jobs; i++)
        add_value(out, i, summary_to_json(&list->survey->jobs.items[i]));
    for (int by = 0; by < GROUPINGS; by++) {
        strbuf_printf(out, "],\n \"by_%s\": [", grouping_name(by));
        for (size_t i = 0; i < list->groups[by].count; i++)
            add_value(out, i, total_value(&list->groups[by].items[i]));
    }
    strbuf_add(out, "],\n \"recurring_hosts\": [");
    for (size_t i = 0; i < list->recurring.count; i++)
        add_value(out, i, recurring_value(&list->recurring.items[i]));
    strbuf_add(out, "],\n \"problems\": [");
    for (size_t i = 0; i < catalog->problems.count; i++)
        add_value(out, i,
                  json_pack("{s:s, s:s}", "path", catalog->problems.items[i].path, "text",
                            catalog->problems.items[i].text));
    strbuf_printf(out, "],\n \"closed_folders\": %zu}\n", catalog->closed_folders);
}

/* A spreadsheet takes "=A1" for a formula, "81223.10" and "12e34567" for numbers, and "MAR1" or
 * "true" for a date or a truth, in quotes or not. */
static bool would_be_converted(const char *text)
{
    static const char MONTHS[] = "jan feb mar apr may jun jul aug sep oct nov dec ";
    char start[5] = "";
    text += strspn(text, " ");
    snprintf(start, sizeof start, "%.3s ", text);
    bool has_digit = strpbrk(text, "0123456789") != NULL;
    return (*text && strchr("=+-@", *text)) || strcasecmp(text, "true") == 0 ||
           strcasecmp(text, "false") == 0 ||
           (has_digit && !text[strspn(text, "0123456789eE+-.,:/%$() ")]) ||
           (has_digit && strlen(start) == 4 && strcasestr(MONTHS, start) &&
            !text[3 + strspn(text + 3, "0123456789-/ ")]);
}

/* Starts with the comma before it, unless it starts a row. */
static void add_text(struct strbuf *out, const char *text)
{
    text = text ? text : "";
    if (out->length && out->text[out->length - 1] != '\n')
        strbuf_add_char(out, ',');
    strbuf_add(out, would_be_converted(text) ? "\"'" : "\"");
    for (; *text; text++) {
        strbuf_add_bytes(out, *text == '"' ? "\"\"" : text, *text == '"' ? 2 : 1);
        /* Where semicolons part the cells, our quotes no longer hold one together. */
        if (*text == ';' && text[1] && strchr("=+-@", text[1 + strspn(text + 1, " \"")]))
            strbuf_add_char(out, '\'');
    }
    strbuf_add_char(out, '"');
}

static void add_hosts(struct strbuf *out, const struct summary *job, bool only_blamed)
{
    struct strbuf names = { 0 };
    for (size_t i = 0; i < job->host_count && names.length <= LONGEST_CELL; i++)
        if (job->hosts[i].blamed || !only_blamed)
            strbuf_printf(&names, "%s%s", names.length ? " " : "", job->hosts[i].name);
    strbuf_add(&names, names.length > LONGEST_CELL ? " ..." : "");
    add_text(out, strbuf_text(&names));
    strbuf_free(&names);
}

static void add_job(struct strbuf *out, const struct summary *job)
{
    const char *const texts[] = { job->id,     job->batch_id, job->user,  job->program,
                                  job->status, job->verdict,  job->kind,  job->rule,
                                  job->layer,  job->words,    job->folder };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        add_text(out, texts[i]);
    add_hosts(out, job, false);
    add_hosts(out, job, true);
    strbuf_printf(out, ",%s,%d,%d,%.2f,%.2f,%.6f,%.6f\r\n",
                  words_date(job->started, "%Y-%m-%d %H:%M:%S").text, job->size, job->failed,
                  job->seconds, job->stalled_seconds, job->core_hours, summary_lost_hours(job));
}

static void add_total(struct strbuf *out, const struct job_list *list, const struct total *total)
{
    add_text(out, total->name);
    strbuf_printf(out, ",%zu,%zu,%.6f,%.6f", total->jobs, total->failed, total->core_hours,
                  total->lost_hours);
    add_text(out, total->cause);
    bool recurs = false;
    for (size_t i = 0; i < list->recurring.count; i++)
        recurs |= strcmp(list->recurring.items[i].name, total->name) == 0;
    if (list->by == BY_HOST)
        strbuf_printf(out, ",%d", recurs);
    strbuf_add(out, "\r\n");
}

void job_list_csv(const struct job_list *list, const struct render_options *options,
                  struct strbuf *out)
{
    (void)options;
    if (list->by == BY_NOTHING) {
        strbuf_add(out, "id,batch_id,user,program,status,verdict,kind,rule,layer,summary,folder,"
                        "hosts,blamed_hosts,started,size,failed,seconds,stalled_seconds,"
                        "core_hours,lost_core_hours\r\n");
        for (size_t i = 0; i < list->all.jobs; i++)
            add_job(out, &list->survey->jobs.items[i]);
        return;
    }
    strbuf_printf(out, "%s,jobs,failed,core_hours,lost_core_hours,chief_cause%s\r\n",
                  grouping_name(list->by), list->by == BY_HOST ? ",recurs" : "");
    for (size_t i = 0; i < list->groups[list->by].count; i++)
        add_total(out, list, &list->groups[list->by].items[i]);
}
