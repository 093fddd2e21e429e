#include "diagnose/causes/values.h"

#include "base/human.h"
#include "base/text.h"
#include "format/libraries.h"
#include "model/events.h"

#include <regex.h>
#include <stdio.h>
#include <string.h>

enum { NAME_BYTES = 100 };

const char *pattern_find(const char *pattern, const char *text)
{
    regex_t compiled;
    regmatch_t match;
    if (!*text || regcomp(&compiled, pattern, REG_EXTENDED | REG_ICASE) != 0)
        return NULL;
    bool found = regexec(&compiled, text, 1, &match, 0) == 0;
    regfree(&compiled);
    return found ? text + match.rm_so : NULL;
}

const char *rank_value(const struct rank *rank, const char *name, const char *field)
{
    const char *which = strchr(name, ':'), *value = "";
    enum event_kind kind = event_kind_named(name, strcspn(name, ":"));
    RANK_FOR_EACH_EVENT (event, rank, kind) {
        if (which && (!event->field_count || strcmp(event->fields[0].value, which + 1) != 0))
            continue;
        value = "";
        for (size_t i = 0; i < event->field_count; i++)
            if (strcmp(event->fields[i].key, field) == 0)
                value = event->fields[i].value;
    }
    return value;
}

bool fact_holds(const struct rank *rank, const struct cause_fact *fact)
{
    const char *value = rank_value(rank, fact->event, fact->field), *test = fact->test;
    if (*test == '<')
        return event_to_int(value, INT64_MAX) < event_to_int(test + 1 + strspn(test + 1, " \t"), 0);
    return pattern_find(test, value);
}

static bool has_device(const struct rank *rank, const char *name, size_t length)
{
    static const enum event_kind kinds[] = { EVENT_interface, EVENT_ib_port };
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        RANK_FOR_EACH_EVENT (device, rank, kinds[i])
            if (strncmp(event_text(device, FIELD_name), name, length) == 0)
                return true;
    return false;
}

/* Only plain names can be judged: not "all", a subnet, a pattern or a list of what to leave out. */
static bool lists_absent_devices(const struct rank *rank, const char *list)
{
    if (!*list || strpbrk(list, "^~*/"))
        return false;
    for (size_t length; *list; list += length + (list[length] == ',')) {
        length = strcspn(list, ",");
        if (!strncmp(list, "all", length) || !strncmp(list, "lo", length) ||
            has_device(rank, list, length))
            return false;
    }
    return true;
}

bool host_lacks_devices(const struct rank *rank, const char *variables)
{
    const struct job_event *set = rank_event(rank, EVENT_variables, NULL);
    for (size_t i = 0; set && i < set->field_count; i++)
        if (library_name_matches(variables, set->fields[i].key) &&
            lists_absent_devices(rank, set->fields[i].value))
            return true;
    return false;
}

static void add_settings(struct strbuf *out, const struct rank *rank, const char *patterns)
{
    const struct job_event *set = rank_event(rank, EVENT_variables, NULL);
    size_t before = out->length;
    for (size_t i = 0; set && i < set->field_count; i++)
        if (library_name_matches(patterns, set->fields[i].key))
            strbuf_printf(out, "%s%s=%s", out->length > before ? " and " : "", set->fields[i].key,
                          set->fields[i].value);
}

/* `name` is what stands between the braces. */
static bool add_value(struct strbuf *out, const struct rank *rank, const char *name)
{
    char event[NAME_BYTES] = "", field[NAME_BYTES] = "", unit[NAME_BYTES] = "";
    size_t before = out->length;

    sscanf(name, "%99s %99s %99s", event, field, unit);
    const char *value = *field ? rank_value(rank, event, field) : "";
    if (*name == '$')
        add_settings(out, rank, name + 1);
    else if (strcmp(name, "host") == 0)
        strbuf_add(out, *rank->host ? rank->host : "the host");
    else if (strcmp(unit, "bytes") == 0 && event_to_int(value, -1) >= 0)
        strbuf_add(out, human_bytes((uint64_t)event_to_int(value, 0)).text);
    else
        strbuf_add(out, value);
    return out->length > before;
}

const char *values_fill_in(struct arena *arena, const struct rank *rank, const char *text)
{
    struct strbuf out = { 0 };
    size_t part_start = 0;
    bool is_whole = true, part_is_whole = true, in_part = false;

    for (const char *end; *text; text++) {
        if (*text == '{' && (end = strchr(text, '}'))) {
            const char *name = arena_printf(arena, "%.*s", (int)(end - text - 1), text + 1);
            *(in_part ? &part_is_whole : &is_whole) &= add_value(&out, rank, name);
            text = end;
        } else if (*text == '[' && !in_part) {
            in_part = part_is_whole = true;
            part_start = out.length;
        } else if (*text == ']' && in_part) {
            in_part = false;
            strbuf_truncate(&out, part_is_whole ? out.length : part_start);
        } else {
            strbuf_add_char(&out, *text);
        }
    }
    const char *filled = strbuf_finish(&out, arena);
    return is_whole && *filled ? filled : NULL;
}
