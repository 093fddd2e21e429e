#include "render/html/html.h"

#include "render/choice.h"

enum { COLOURS = 7, OTHER = COLOURS, MOST_ROWS = 32, MOST_RUNS = 256, LONGEST_NAME = 64 };

/* Ranks of one host that follow each other and are drawn alike. */
struct run {
    const struct rank *first, *last;
    size_t ranks;
    int colour;
    bool blamed;
};

struct host {
    ARRAY(struct run) runs;
    size_t ranks_by_colour[OTHER + 1];
    bool blamed;
    size_t stands_for; /* how many hosts; 0 if another stands for it */
    bool shown;
};

struct host_map {
    const struct finding *cause;
    struct map hosts;
    struct arena arena;
};

/* Returns each activity's colour. */
static int *write_legend(struct strbuf *out, struct host_map *map, struct activities *activities)
{
    size_t count = activities->list.count;
    int *colours = ARENA_ARRAY(&map->arena, int, count);
    activities_choose(activities, map->cause, COLOURS);
    markup(out, "<p class=legend>");
    struct map by_words = { 0 };
    for (size_t i = 0; i < count; i++) {
        const char *words = activity_words(&activities->list.items[i]);
        size_t colour = OTHER;
        if (!map_get_index(&by_words, hash_text(0, words), &colour) &&
            activities->list.items[i].shown) {
            colour = by_words.count;
            map_put_index(&by_words, hash_text(0, words), colour);
            markup(out, "<span class=key><i class=g%zu></i>%s</span>\n", colour, words);
        }
        colours[i] = (int)colour;
    }
    map_free(&by_words);
    if (count > COLOURS)
        markup(out, "<span class=key><i class=g%d></i>elsewhere</span>\n", OTHER);
    if (map->cause && map->cause->ranks.count > 0)
        markup(out, "<span class=key><i class=culprit></i>ranks to look at</span>\n");
    markup(out, "</p>\n");
    return colours;
}

static void add_rank(struct host_map *map, const struct rank *rank, int colour)
{
    struct host *host = map_record(&map->hosts, (uintptr_t)rank->host, &map->arena, sizeof *host);
    struct run *run = host->runs.count ? &host->runs.items[host->runs.count - 1] : NULL;
    bool blamed = map->cause && finding_blames(map->cause, rank);
    host->ranks_by_colour[colour]++;
    host->blamed |= blamed;
    if (run && run->colour == colour && run->blamed == blamed && run->last->world == rank->world) {
        run->last = rank;
        run->ranks++;
    } else {
        ARRAY_PUSH(&host->runs, (struct run){ rank, rank, 1, colour, blamed });
    }
}

static void gather_hosts(struct host_map *map, const struct job *job, struct activities *activities,
                         const int *colours)
{
    const int **colour_of = ARENA_ARRAY(&map->arena, const int *, job->rank_count);
    for (size_t i = activities->list.count; i-- > 0;) {
        const struct activity *activity = &activities->list.items[i];
        RANKSET_FOR_EACH (rank, &activity->ranks)
            colour_of[activity->first->world->ranks[rank].index] = &colours[i];
    }
    JOB_FOR_EACH_RANK (rank, job)
        if (colour_of[rank->index])
            add_rank(map, rank, *colour_of[rank->index]);
}

/* When there are too many, one host stands for all that have as many ranks in each state. */
static void choose_hosts(struct host_map *map)
{
    struct map by_look = { 0 };
    for (size_t i = 0; i < map->hosts.count; i++) {
        struct host *host = map->hosts.entries[i].value;
        uint64_t look =
            hash_bytes(host->blamed, host->ranks_by_colour, sizeof host->ranks_by_colour);
        void **slot = map_slot(&by_look, map->hosts.count > MOST_ROWS ? look : i);
        if (!*slot)
            *slot = host;
        ((struct host *)*slot)->stands_for++;
    }
    struct choice *choices = ARENA_ARRAY(&map->arena, struct choice, by_look.count);
    for (size_t i = 0; i < by_look.count; i++) {
        struct host *host = by_look.entries[i].value;
        choices[i] = (struct choice){ &host->shown, host->stands_for, host->blamed, i };
    }
    choice_make(choices, by_look.count, MOST_ROWS);
    map_free(&by_look);
}

static void write_run(struct strbuf *out, const struct run *run, struct arena *arena)
{
    int first = run->first->number, last = run->last->number;
    const char *ranks = first == last ? arena_printf(arena, "%d", first)
                        : (size_t)(last - first) < run->ranks
                            ? arena_printf(arena, "%d-%d", first, last)
                            : arena_printf(arena, "%zu of %d-%d", run->ranks, first, last);
    int world = run->first->world->index;
    if (world)
        ranks = arena_printf(arena, "%s of world %d", ranks, world);
    markup(out, "<span class='g%d%s' style='flex-grow:%zu' title='%s'>%s</span>", run->colour,
           run->blamed ? " culprit" : "", run->ranks, ranks, ranks);
}

static void write_host(struct strbuf *out, const struct host *host, struct arena *arena)
{
    const char *name = host->runs.items[0].first->host;
    markup(out, "<div class=label>%s",
           *name ? words_shortened(arena, name, LONGEST_NAME) : "unknown host");
    if (host->stands_for > 1)
        markup(out, " <span class=aside>and %s like it</span>",
               human_count(host->stands_for - 1).text);
    markup(out, "</div><div class='strip%s'>", host->runs.count > MOST_ROWS ? " dense" : "");
    for (size_t i = 0; i < host->runs.count && host->runs.count <= MOST_RUNS; i++)
        write_run(out, &host->runs.items[i], arena);
    for (int colour = 0; colour <= OTHER && host->runs.count > MOST_RUNS; colour++)
        if (host->ranks_by_colour[colour])
            markup(out, "<span class=g%d style='flex-grow:%zu' title='%zu ranks'></span>", colour,
                   host->ranks_by_colour[colour], host->ranks_by_colour[colour]);
    markup(out, "</div>\n");
}

void html_hosts(struct strbuf *out, const struct job *job, struct activities *activities,
                const struct finding *cause)
{
    struct host_map map = { .cause = cause };
    markup_section(out, "hosts", "Ranks by host", NULL);
    gather_hosts(&map, job, activities, write_legend(out, &map, activities));
    choose_hosts(&map);

    size_t left_out = 0;
    markup(out, "<div class=rows>\n");
    for (size_t i = 0; i < map.hosts.count; i++) {
        struct host *host = map.hosts.entries[i].value;
        if (host->shown)
            write_host(out, host, &map.arena);
        else
            left_out += host->stands_for;
        ARRAY_FREE(&host->runs);
    }
    markup(out, "</div>");
    if (left_out > 0)
        markup(out, "<p class=aside>and %s more hosts</p>", human_count(left_out).text);
    markup(out, "</section>\n");
    map_free(&map.hosts);
    arena_free(&map.arena);
}
