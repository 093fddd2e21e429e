#include "render/text/text.h"

#include "render/words.h"

#include <limits.h>
#include <string.h>

enum { INDENT = 2, MOST_EVIDENCE = 12, MOST_SITES = 4, MOST_TITLES = 4 };

struct listing {
    const struct job *job;
    time_t started;
};

void text_finding_title(const struct page *page, const struct finding *finding)
{
    static const enum style styles[] = {
        [SEVERITY_ERROR] = STYLE_ERROR,
        [SEVERITY_WARNING] = STYLE_WARNING,
        [SEVERITY_NOTE] = STYLE_NOTE,
    };
    bool note = finding->severity == SEVERITY_NOTE;
    page_printf(page, styles[finding->severity], "%s: ", severity_name(finding->severity));
    struct arena arena = { 0 };
    struct strbuf summary = { 0 };
    page_printf(&(struct page){ &summary, page->options }, note ? STYLE_PLAIN : STYLE_BOLD, "%s",
                finding->summary);
    const char *verdict = note ? "" : arena_printf(&arena, "  [%s]", words_verdict(finding).text);
    if (page->options->width == 0) {
        strbuf_add(page->out, strbuf_text(&summary));
    } else {
        page_wrap(page, INDENT, strbuf_text(&summary));
        page_resume_line(page);
        if (!note && page_column(page) + (int)strlen(verdict) > page_width(page))
            strbuf_add_char(page->out, '\n');
    }
    page_printf(page, note ? STYLE_PLAIN : STYLE_DIM, "%s", verdict);
    strbuf_add_char(page->out, '\n');
    strbuf_free(&summary);
    arena_free(&arena);
}

static void write_evidence(const struct page *page, const struct finding *finding, size_t limit)
{
    size_t count = finding->evidence.count;
    size_t shown = count <= limit + 1 ? count : limit;
    struct table table = { 0 };
    bool tabular = false;
    for (size_t i = 0; i < shown; i++) {
        const char *line = finding->evidence.items[i];
        if (tabular != (strchr(line, '\t') != NULL)) {
            page_table(page, tabular ? 2 * INDENT : INDENT, &table);
            tabular = !tabular;
        }
        table_row(&table, "%s", tabular ? line + strspn(line, " ") : line);
    }
    page_table(page, tabular ? 2 * INDENT : INDENT, &table);
    if (shown < count)
        page_printf(page, STYLE_DIM, "%*s(%zu more lines)\n", INDENT, "", count - shown);
}

static bool evidence_names(const struct finding *finding, const char *place)
{
    for (size_t i = 0; i < finding->evidence.count && i < MOST_EVIDENCE; i++)
        if (strstr(finding->evidence.items[i], place))
            return true;
    return strstr(finding->summary, place) != NULL;
}

static bool was_quoted(const struct finding *finding, const struct finding_site *site)
{
    for (struct finding **before = finding->owner->list.items;; before++) {
        for (size_t i = 0; i < (*before)->sites.count && i < MOST_SITES; i++) {
            const struct finding_site *other = &(*before)->sites.items[i];
            if (other == site)
                return false;
            if (place_source(other->place) == place_source(site->place))
                return true;
        }
        if (*before == finding)
            return false;
    }
}

/* A site is worth a line for what nothing else in the report says of it. */
static void add_site(struct table *table, const struct finding *finding,
                     const struct finding_site *site, const struct listing *listing,
                     struct arena *arena)
{
    struct rankset_text ranks = words_ranks_noun(site->world, &site->ranks);
    const char *where = place_text_short(site->place);
    const struct world *world = listing->job ? listing->job->worlds.items[site->world] : NULL;
    bool in_tree = world && site->stack &&
                   stack_tree_takes(&world->ranks[rankset_first(&site->ranks)], site->stack);
    const char *callers = in_tree ? "" : stack_callers(arena, site->stack);
    const char *way = stack_way(arena, site->stack, NULL);
    way = *way && !evidence_names(finding, way)
              ? arena_printf(arena, STACK_STEP " %s", stack_way(arena, site->stack, site->call))
              : "";

    struct source_quote quote;
    if (!was_quoted(finding, site) && source_quote(site->place, listing->started, arena, &quote)) {
        const char *line = quote.lines[SOURCE_CONTEXT];
        table_row(table, "%s\t%s\t| %s%s%s%s", ranks.text, where, line + strspn(line, " "),
                  quote.edited ? "  (edited since the run)" : "", *way ? "  " : "", way);
    } else if (site->place && ((*way && !in_tree) || *callers || !evidence_names(finding, where))) {
        table_row(table, "%s\t%s\t%s", ranks.text, words_place(site->place),
                  *way || !site->call ? way : site->call);
    }
    if (*callers)
        table_row(table, "  called from %s", callers);
}

static void write_sites(const struct page *page, const struct finding *finding,
                        const struct listing *listing)
{
    struct arena arena = { 0 };
    struct table table = { .verbatim = true };
    for (size_t i = 0; i < finding->sites.count && (page->options->all || i < MOST_SITES); i++)
        add_site(&table, finding, &finding->sites.items[i], listing, &arena);
    if (table.rows.count)
        page_printf(page, STYLE_BOLD, "%*swhere:\n", INDENT, "");
    page_table(page, 2 * INDENT, &table);
    arena_free(&arena);
}

/* Takes the finding back, and returns false, if it runs past `last_line`. */
static bool write_finding(const struct page *page, const struct finding *finding,
                          const struct listing *listing, size_t evidence, int last_line)
{
    size_t start = page->out->length;
    strbuf_add_char(page->out, '\n');
    text_finding_title(page, finding);
    write_evidence(page, finding, evidence);
    write_sites(page, finding, listing);
    if (finding->hint) {
        page_printf(page, STYLE_BOLD, "%*shint: ", INDENT, "");
        page_wrap(page, page_column(page), finding->hint);
    }
    if (last_line == INT_MAX || page_lines(page) <= last_line)
        return true;
    strbuf_truncate(page->out, start);
    return false;
}

static bool write_what_fits(const struct page *page, const struct finding *finding,
                            const struct listing *listing, int last_line)
{
    for (size_t evidence = MOST_EVIDENCE; evidence > 0; evidence /= 2)
        if (write_finding(page, finding, listing, evidence, last_line))
            return true;
    return false;
}

/* Returns how many findings it wrote. The first is written whatever it takes. */
static size_t write_at_length(const struct page *page, const struct findings *findings,
                              const struct listing *listing, int last_line)
{
    bool notes_wanted = page->options->profile && findings_find(findings, KIND_IMBALANCE);
    for (size_t i = 0; i < findings->list.count; i++) {
        const struct finding *finding = findings->list.items[i];
        bool note = finding->severity == SEVERITY_NOTE;
        if (page->options->all || (note && notes_wanted))
            write_finding(page, finding, listing, finding->evidence.count, INT_MAX);
        else if (i == 0 && !write_what_fits(page, finding, listing, last_line))
            write_finding(page, finding, listing, 1, INT_MAX);
        else if (i > 0 && (note || !write_what_fits(page, finding, listing, last_line)))
            return i;
    }
    return findings->list.count;
}

void text_findings(const struct page *page, const struct findings *findings, const struct job *job,
                   time_t job_started, int room)
{
    const struct listing *listing = &(struct listing){ job, job_started };
    size_t count = findings->list.count;
    size_t next = write_at_length(page, findings, listing, page_lines(page) + room - MOST_TITLES);
    size_t end = count - next <= MOST_TITLES ? count : next + MOST_TITLES - 1;
    if (next < count)
        strbuf_add_char(page->out, '\n');
    for (; next < end; next++)
        text_finding_title(page, findings->list.items[next]);
    if (end < count)
        page_printf(page, STYLE_DIM, "(%s more findings)\n", human_count(count - end).text);
}
