#include "render/words.h"

#include "base/human.h"
#include "base/text.h"

#include <stdio.h>
#include <string.h>

enum { LONGEST_RANGES = 30 };

/* Briefer than rankset_brief, since a table's first column must leave room for the others. */
static struct rankset_text format_ranks(const char *noun, int world, const struct rankset *ranks)
{
    struct rankset_text brief = rankset_brief(ranks), words;
    size_t kept = strlen(brief.text);
    bool is_cut = kept > LONGEST_RANGES || strchr(brief.text, '.');
    if (is_cut) {
        kept = strcspn(brief.text, ",");
        for (size_t i = kept; i <= LONGEST_RANGES / 3 && brief.text[i] != '.'; i++)
            kept = brief.text[i] == ',' ? i : kept;
    }
    int length =
        snprintf(words.text, sizeof words.text, is_cut ? "%s%.*s,... (%s in all)" : "%s%.*s", noun,
                 (int)kept, brief.text, human_count(ranks->count).text);
    if (world)
        snprintf(words.text + length, sizeof words.text - (size_t)length, " of world %d", world);
    return words;
}

struct rankset_text words_ranks(int world, const struct rankset *ranks)
{
    return format_ranks("", world, ranks);
}

struct rankset_text words_ranks_noun(int world, const struct rankset *ranks)
{
    return format_ranks(ranks->count == 1 ? "rank " : "ranks ", world, ranks);
}

const char *words_rank(const struct rank *rank)
{
    const struct world *world = rank->world;
    return job_words(world->job, world->index ? "rank %d of world %d" : "rank %d", rank->number,
                     world->index);
}

const char *words_place(const struct place *place)
{
    return place ? place->text : "";
}

struct human words_verdict(const struct finding *finding)
{
    struct human words;
    snprintf(words.text, sizeof words.text, "%s%s%s",
             finding->layer == LAYER_UNKNOWN ? "layer " : "", layer_name(finding->layer),
             finding->certain ? ", certain" : "");
    return words;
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
