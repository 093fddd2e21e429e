#include "render/json/json.h"

static json_t *evidence_value(const char *line)
{
    struct strbuf text = { 0 };
    for (; *line; line++)
        strbuf_add_bytes(&text, *line == '\t' ? "  " : line, *line == '\t' ? 2 : 1);
    return buffer_value(&text);
}

static json_t *file_value(const struct finding_file *file)
{
    static const char *const states[] = { "written", "lost", "overlap", "gap" };
    json_t *extents = json_array();
    for (size_t i = 0; i < file->extents.count; i++) {
        const struct finding_extent *extent = &file->extents.items[i];
        json_t *object =
            json_pack("{s:s, s:o, s:o}", "state", states[extent->state], "first",
                      count_value(extent->first), "length", count_value(extent->length));
        put(object, "rank", extent->rank >= 0 ? json_integer(extent->rank) : NULL);
        json_array_append_new(extents, object);
    }
    return json_pack("{s:s, s:o, s:o}", "path", file->path, "size", count_value(file->size),
                     "extents", extents);
}

static json_t *site_value(const struct finding_site *site)
{
    struct arena arena = { 0 };
    json_t *object = object_for(site->world, &site->ranks), *callers = json_array();
    put(object, "call", site->call ? json_string(site->call) : json_null());
    put_place(object, site->place);
    put_unless_empty(object, "through", stack_way(&arena, site->stack, NULL));
    STACK_FOR_EACH_CALLER (i, site->stack) {
        json_t *caller = json_object();
        put_place(caller, site->stack->frames[i]);
        json_array_append_new(callers, caller);
    }
    put(object, "callers", callers);
    arena_free(&arena);
    return object;
}

static json_t *finding_value(const struct finding *finding)
{
    json_t *ranks = json_array(), *evidence = json_array(), *sites = json_array();
    RANKSET_FOR_EACH (rank, &finding->ranks)
        json_array_append_new(ranks, json_integer(rank));
    for (size_t i = 0; i < finding->evidence.count; i++)
        json_array_append_new(evidence, evidence_value(finding->evidence.items[i]));
    for (size_t i = 0; i < finding->sites.count; i++)
        json_array_append_new(sites, site_value(&finding->sites.items[i]));
    json_t *object = json_pack(
        "{s:s, s:s, s:s, s:b, s:o, s:s, s:o, s:s, s:o}", "kind", finding_kind_name(finding->kind),
        "severity", severity_name(finding->severity), "layer", layer_name(finding->layer),
        "certain", finding->certain, "ranks", ranks, "summary", finding->summary, "evidence",
        evidence, "hint", finding->hint ? finding->hint : "", "sites", sites);
    put(object, "rule", json_string(finding_rule_id(finding)));
    put_world(object, finding->world);
    put(object, "file", finding->file.path ? file_value(&finding->file) : NULL);
    return object;
}

json_t *findings_value(const struct findings *findings)
{
    json_t *list = json_array();
    for (size_t i = 0; i < findings->list.count; i++)
        json_array_append_new(list, finding_value(findings->list.items[i]));
    return list;
}
