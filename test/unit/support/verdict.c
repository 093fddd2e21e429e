#include "support/verdict.h"

#include "diagnose/diagnose.h"

struct builder *built;
static struct findings findings;
static struct strbuf text;

void verdict_start(int size)
{
    built = builder_create(size);
}

void verdict_tear_down(void)
{
    findings_free(&findings);
    strbuf_free(&text);
    if (built)
        builder_destroy(built);
    built = NULL;
}

uint64_t verdict_site(int line)
{
    return builder_site(built, "main", "main.c", line);
}

const struct findings *verdict_all(void)
{
    findings_free(&findings);
    diagnose(builder_job(built), &findings);
    return &findings;
}

const struct finding *verdict_first(void)
{
    verdict_all();
    bool any = findings.list.count > 0 && findings.list.items[0]->severity != SEVERITY_NOTE;
    return any ? findings.list.items[0] : NULL;
}

const char *verdict_brief(void)
{
    const struct finding *first = verdict_first();
    if (!first)
        return "none";
    strbuf_truncate(&text, 0);
    strbuf_printf(&text, "%s %s%s", finding_kind_name(first->kind),
                  rankset_brief(&first->ranks).text, first->certain ? " certain" : "");
    return strbuf_text(&text);
}

const char *verdict_words(void)
{
    const struct finding *first = verdict_first();
    if (!first)
        return "";
    strbuf_truncate(&text, 0);
    strbuf_printf(&text, "%s\n", first->summary);
    for (size_t i = 0; i < first->evidence.count; i++)
        strbuf_printf(&text, "%s\n", first->evidence.items[i]);
    strbuf_add(&text, first->hint ? first->hint : "");
    return strbuf_text(&text);
}
