#include "render/sections.h"

#include "base/human.h"
#include "render/words.h"

enum { BANDS = 10 };

static const char *spread_cells(const struct job *job, const struct spread *share)
{
    return job_words(job, "%.1f%%\t%.1f%%\t%.1f%%\t%s", 100 * share->mean, 100 * share->least,
                     100 * share->most, share->most > 0 ? words_rank(share->most_rank) : "");
}

static void add_entries(struct table *table, const struct job *job, const profile_entries *entries,
                        size_t limit)
{
    size_t count = entries->count, shown = count <= limit ? count : limit - 1;
    for (size_t i = 0; i < shown; i++) {
        const struct profile_entry *entry = &entries->items[i];
        table_row(table, "%s\t%s\t%s\t%s%s", spread_cells(job, &entry->share),
                  human_count(entry->calls).text,
                  entry->bytes ? human_bytes(entry->bytes).text : "",
                  entry->call ? call_name(entry->call) : "calls that found no room in the table",
                  place_at(entry->place));
    }
    if (shown < count)
        table_row(table, "(%s more)", human_count(count - shown).text);
}

/* The hosts that wait most, and those that they wait for. */
static void add_hosts(struct table *table, const struct job *job, const struct profile *profile,
                      size_t limit)
{
    size_t count = profile->hosts.count;
    size_t skipped = count > limit ? count - limit + 1 : 0;
    for (size_t i = 0; count > 1 && i < count; i++) {
        if (skipped && i == limit / 2) {
            table_row(table, "(%s more)", human_count(skipped).text);
            i += skipped - 1;
            continue;
        }
        const struct profile_host *host = &profile->hosts.items[i];
        table_row(table, "%s\t%zu\t%s", spread_cells(job, &host->share), host->share.ranks,
                  host->name);
    }
}

static void add_bands(struct table *table, const struct world *world, const struct rankset *only)
{
    struct rankset bands[BANDS] = { 0 };
    double sums[BANDS] = { 0 };
    for (int rank = 0; rank < world->size; rank++) {
        double share;
        if ((only && !rankset_has(only, rank)) || !rank_mpi_share(&world->ranks[rank], &share))
            continue;
        int band = share < 1 ? (int)(share * BANDS) : BANDS - 1;
        rankset_add(&bands[band], rank);
        sums[band] += share;
    }
    for (int band = BANDS; band-- > 0;) {
        if (bands[band].count > 0)
            table_row(table, "%.1f%%\t%s", 100 * sums[band] / (double)bands[band].count,
                      words_ranks_noun(world->index, &bands[band]).text);
        rankset_free(&bands[band]);
    }
}

void section_profile(struct table *table, enum profile_view view, const struct profile *profile,
                     const struct job *job, const struct rankset *only, size_t limit)
{
    static const struct table layouts[PROFILE_VIEWS] = {
        [PROFILE_BY_CALL] = { .heading = "time\tleast\tmost\ton\tcalls\tbytes\tby call",
                              .numeric = 0x37 },
        [PROFILE_BY_SITE] = { .heading = "time\tleast\tmost\ton\tcalls\tbytes\tby call site",
                              .numeric = 0x37 },
        [PROFILE_BY_RANK] = { .heading = "time\tby rank", .numeric = 0x1 },
        [PROFILE_BY_HOST] = { .heading = "time\tleast\tmost\ton\tranks\tby host", .numeric = 0x17 },
    };
    *table = layouts[view];
    if (view == PROFILE_BY_CALL)
        add_entries(table, job, &profile->by_call, limit);
    else if (view == PROFILE_BY_SITE)
        add_entries(table, job, &profile->by_site, limit);
    else if (view == PROFILE_BY_HOST)
        add_hosts(table, job, profile, limit);
    for (size_t i = 0; view == PROFILE_BY_RANK && i < job->worlds.count && i < limit; i++)
        add_bands(table, job->worlds.items[i], only);
}

const char *section_profile_total(struct arena *arena, const struct profile *profile)
{
    if (!profile->recorded)
        return "unknown: calls are counted in the hosts' files";
    struct strbuf words = { 0 };
    strbuf_printf(&words, "%s MPI call%s, %s", human_count(profile->calls).text,
                  human_plural(profile->calls), human_bytes(profile->bytes).text);
    if (profile->seconds < 1)
        return strbuf_finish(&words, arena);
    strbuf_printf(&words, "; %.0f%% of the time in MPI", 100 * profile->share.mean);
    if (profile->share.most - profile->share.least >= 0.01)
        strbuf_printf(&words, " (%.0f%% to %.0f%% by rank)", 100 * profile->share.least,
                      100 * profile->share.most);
    return strbuf_finish(&words, arena);
}
