#include "render/render.h"

#include "model/profile.h"
#include "render/activity.h"
#include "render/sections.h"
#include "render/text/text.h"

enum { MOST_ROWS = 40 };

struct reading {
    uint64_t calls;
    uint32_t tick;
    double rate; /* calls a second since the reading before, or since the rank's start */
};

static struct reading *reading_of(struct live *live, const struct rank *rank)
{
    uint64_t key = hash_mix(rank->world->key, (uint64_t)rank->number);
    return map_record(&live->readings, key, &live->arena, sizeof(struct reading));
}

static void take_reading(struct live *live, const struct rank *rank)
{
    struct reading *reading = reading_of(live, rank);
    uint64_t calls = rank->calls;
    uint32_t tick = rank->watch->tick;
    if (tick > reading->tick && calls >= reading->calls) {
        double seconds = ticks_seconds(tick - reading->tick);
        *reading = (struct reading){ calls, tick, (double)(calls - reading->calls) / seconds };
    }
    if (rank->life != RANK_ALIVE || rank->watch->flags & STATE_WATCH_QUIET)
        reading->rate = 0;
}

static void add_row(struct table *table, struct live *live, const struct activity *activity)
{
    const struct world *world = activity->first->world;
    double rate = 0;
    RANKSET_FOR_EACH (rank, &activity->ranks)
        rate += reading_of(live, &world->ranks[rank])->rate;
    table_row(table, "%s\t%s\t%s\t%s\t%s", words_ranks(world->index, &activity->ranks).text,
              human_rounded(rate / (double)activity->ranks.count).text,
              activity_idle_words(activity), activity_words(activity),
              activity_detail_words(activity));
}

static void write_groups(const struct page *page, struct live *live, struct activities *activities,
                         const struct finding *cause, size_t limit)
{
    struct table table = { .heading = "ranks\tcalls/s\tfor\tdoing\t", .numeric = 0x6 };
    size_t count = activities->list.count;
    activities_choose(activities, cause, limit);
    for (size_t i = 0; i < count; i++)
        if (activities->list.items[i].shown)
            add_row(&table, live, &activities->list.items[i]);
    if (count > limit)
        table_row(&table, "(%s more groups)", human_count(count - limit).text);
    page_table(page, 0, &table);
}

static void write_sample_notice(const struct page *page, const struct job *job, size_t sampled)
{
    page_printf(page, STYLE_PLAIN, "mpiwhy: job %s (%s ranks)%s\n", job->id,
                human_count((uint64_t)job->worlds.items[0]->size).text,
                job->running ? " is running" : "");
    page_printf(page, STYLE_PLAIN,
                "no stall in a sample of %zu ranks, which is all that is shown\n", sampled);
}

void live_render(struct live *live, const struct job *job, const struct findings *findings,
                 const struct render_options *options, int height, struct strbuf *out)
{
    struct page page = { out, options };
    struct rankset recorded = { 0 };
    JOB_FOR_EACH_RANK (rank, job) {
        if (rank->life == RANK_NO_STATE)
            continue;
        take_reading(live, rank);
        rankset_add(&recorded, rank->number);
    }
    struct overview overview = { 0 };
    if (findings) {
        overview = overview_of(job, findings, options);
        strbuf_add(out, "mpiwhy: ");
        page_wrap(&page, 2, overview.headline);
        if (overview.cause)
            text_finding_title(&page, overview.cause);
    } else {
        write_sample_notice(&page, job, recorded.count);
    }
    strbuf_add_char(out, '\n');

    struct activities activities;
    activities_build(&activities, job, findings ? NULL : &recorded);
    size_t start = out->length;
    for (size_t limit = MOST_ROWS; limit > 0; limit--) {
        strbuf_truncate(out, start);
        write_groups(&page, live, &activities, overview.cause, limit);
        if (height == 0 || page_lines(&page) <= height)
            break;
    }
    activities_free(&activities);
    rankset_free(&recorded);
}

void live_free(struct live *live)
{
    map_free(&live->readings);
    arena_free(&live->arena);
}
