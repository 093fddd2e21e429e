#include "render/words.h"

#include "base/human.h"
#include "base/text.h"

#include <string.h>

enum { LONGEST_RANGES = 30 };

static const char *in_world(struct arena *arena, int world, const char *ranks)
{
    return world ? arena_printf(arena, "%s of world %d", ranks, world) : ranks;
}

/* Briefer than rankset_brief, since a table's first column must leave room for the others. */
static const char *ranges_text(struct arena *arena, const struct rankset *ranks)
{
    const char *brief = arena_strdup(arena, rankset_brief(ranks).text);
    if (strlen(brief) <= LONGEST_RANGES && !strchr(brief, '.'))
        return brief;
    size_t kept = strcspn(brief, ",");
    for (size_t i = kept; i <= LONGEST_RANGES / 3 && brief[i] != '.'; i++)
        kept = brief[i] == ',' ? i : kept;
    return arena_printf(arena, "%.*s,... (%s in all)", (int)kept, brief,
                        human_count(ranks->count).text);
}

const char *words_ranks(struct arena *arena, int world, const struct rankset *ranks)
{
    return in_world(arena, world, ranges_text(arena, ranks));
}

const char *words_ranks_noun(struct arena *arena, int world, const struct rankset *ranks)
{
    return arena_printf(arena, "rank%s %s", human_plural(ranks->count),
                        words_ranks(arena, world, ranks));
}

const char *words_rank(struct arena *arena, const struct rank *rank)
{
    return in_world(arena, rank->world->index, arena_printf(arena, "rank %d", rank->number));
}

const char *words_place(struct arena *arena, const struct place *place)
{
    return place ? place_text(arena, place) : "";
}

const char *words_place_short(struct arena *arena, const struct place *place)
{
    return place ? place_text_short(arena, place) : "";
}

const char *words_verdict(struct arena *arena, const struct finding *finding)
{
    return arena_printf(arena, "%s%s%s", finding->layer == LAYER_UNKNOWN ? "layer " : "",
                        layer_name(finding->layer), finding->certain ? ", certain" : "");
}

static const char *skip_characters(const char *text, size_t count)
{
    while (count-- > 0)
        while ((*++text & 0xc0) == 0x80)
            continue;
    return text;
}

const char *words_shortened(struct arena *arena, const char *text, size_t characters)
{
    size_t width = text_width(text), kept = characters - strlen("...");
    if (width <= characters)
        return text;
    const char *cut = skip_characters(text, kept / 2);
    return arena_printf(arena, "%.*s...%s", (int)(cut - text), text,
                        skip_characters(cut, width - kept));
}
