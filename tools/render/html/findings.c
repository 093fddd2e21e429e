#include "render/html/html.h"

#include "render/words.h"

#include <string.h>

enum { MOST_FINDINGS = 40, MOST_OPEN = 3, MOST_EVIDENCE = 60, MOST_SITES = 6, MOST_FILES = 8 };

static void write_evidence(struct strbuf *out, const struct finding *finding)
{
    struct table table = { 0 };
    for (size_t i = 0; i < finding->evidence.count && i < MOST_EVIDENCE; i++) {
        const char *line = finding->evidence.items[i];
        if (strchr(line, '\t')) {
            table_row(&table, "%s", line);
            continue;
        }
        markup_table(out, &table);
        markup(out, "<p>%s</p>\n", line);
    }
    markup_table(out, &table);
    if (finding->evidence.count > MOST_EVIDENCE)
        markup(out, "<p class=aside>and %zu more lines</p>\n",
               finding->evidence.count - MOST_EVIDENCE);
}

static void write_site(struct strbuf *out, const struct finding_site *site, time_t job_started)
{
    struct arena arena = { 0 };
    struct source_quote quote = { 0 };
    bool quoted = source_quote(site->place, job_started, &arena, &quote);
    markup(out, "<div class=site><div><b>%s</b> %s <code>%s</code>%s</div>",
           words_ranks_noun(site->world, &site->ranks).text, site->call ? site->call : "",
           words_place(site->place), quoted && quote.edited ? " (edited since the run)" : "");
    if (quoted) {
        markup(out, "<pre>");
        for (int i = 0; i < SOURCE_LINES; i++)
            if (quote.lines[i])
                markup(out, "<span class=%s><i>%d</i>%s\n</span>",
                       i == SOURCE_CONTEXT ? "here" : "near",
                       site->place->line + i - SOURCE_CONTEXT, quote.lines[i]);
        markup(out, "</pre>");
    }
    if (*stack_way(&arena, site->stack, NULL))
        markup(out, "<div class=aside>through %s</div>",
               stack_way(&arena, site->stack, site->call));
    if (*stack_callers(&arena, site->stack))
        markup(out, "<div class=aside>called from %s</div>", stack_callers(&arena, site->stack));
    markup(out, "</div>\n");
    arena_free(&arena);
}

void html_findings(struct strbuf *out, const struct findings *findings, time_t job_started)
{
    size_t count = findings->list.count, files = 0;
    if (count == 0)
        return;
    markup_section(out, "findings", "Findings", NULL);
    for (size_t i = 0; i < count && i < MOST_FINDINGS; i++) {
        const struct finding *finding = findings->list.items[i];
        bool open = i == 0 || (i < MOST_OPEN && finding->severity != SEVERITY_NOTE);
        markup(out, "<details class='finding %s'%s>", severity_name(finding->severity),
               open ? " open" : "");
        markup(out,
               "<summary><span class=severity>%s</span> <b>%s</b> <span class=aside>%s · "
               "%s</span></summary>\n",
               severity_name(finding->severity), finding->summary, finding_rule_id(finding),
               words_verdict(finding).text);
        write_evidence(out, finding);
        if (finding->hint)
            markup(out, "<p class=hint><b>What to do:</b> %s</p>", finding->hint);
        for (size_t site = 0; site < finding->sites.count && site < MOST_SITES; site++)
            write_site(out, &finding->sites.items[site], job_started);
        if (finding->file.path && files++ < MOST_FILES)
            html_file(out, finding);
        markup(out, "</details>\n");
    }
    if (count > MOST_FINDINGS)
        markup(out, "<p class=aside>and %s more findings</p>",
               human_count(count - MOST_FINDINGS).text);
    markup(out, "</section>\n");
}
