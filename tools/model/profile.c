#include "model/profile.h"

#include "base/map.h"

#include <math.h>
#include <string.h>

/* A rank may have several records for one entry, so its share is summed before it is compared. */
struct tally {
    struct profile_entry entry;
    const struct rank *rank;
    double rank_share;
    size_t ranks;
};

struct tallies {
    ARRAY(struct tally) list;
    struct map index;
};

static double share_of(const struct rank *rank, uint64_t samples)
{
    return fmin(1, (double)samples / (double)rank->watch->samples);
}

bool rank_mpi_share(const struct rank *rank, double *share)
{
    if (rank->watch->samples == 0)
        return false;
    *share = share_of(rank, rank->watch->samples_in_mpi);
    return true;
}

uint64_t rank_call_count(const struct rank *rank)
{
    uint64_t calls = 0;
    for (size_t i = 0; i < rank->site_count; i++)
        calls += rank->sites[i].calls;
    return calls;
}

/* `mean` is a sum until spread_finish. */
static void spread_add(struct spread *spread, const struct rank *rank, double share)
{
    if (!spread->most_rank || share < spread->least)
        spread->least = share;
    if (!spread->most_rank || share > spread->most) {
        spread->most = share;
        spread->most_rank = rank;
    }
    spread->mean += share;
}

static void spread_finish(struct spread *spread, size_t added, size_t ranks)
{
    if (added < ranks)
        spread->least = 0;
    if (ranks > 0)
        spread->mean /= (double)ranks;
}

static void tally_close_rank(struct tally *tally)
{
    if (tally->rank) {
        spread_add(&tally->entry.share, tally->rank, fmin(1, tally->rank_share));
        tally->ranks++;
    }
    tally->rank = NULL;
    tally->rank_share = 0;
}

static void tallies_add(struct tallies *tallies, const struct rank *rank,
                        const struct state_site *site, const struct place *place)
{
    uint64_t key = hash_mix(site->call, (uintptr_t)place_source(place));
    size_t index = tallies->list.count;
    if (!map_get_index(&tallies->index, key, &index)) {
        map_put_index(&tallies->index, key, index);
        ARRAY_PUSH(&tallies->list,
                   (struct tally){ .entry = { .call = site->call, .place = place } });
    }
    struct tally *tally = &tallies->list.items[index];
    tally->entry.calls += site->calls;
    tally->entry.bytes += site->bytes;
    if (rank->watch->samples == 0)
        return;
    if (tally->rank != rank)
        tally_close_rank(tally);
    tally->rank = rank;
    tally->rank_share += share_of(rank, site->samples);
}

static struct profile_entry tally_finish(struct tally *tally, size_t ranks)
{
    tally_close_rank(tally);
    spread_finish(&tally->entry.share, tally->ranks, ranks);
    return tally->entry;
}

static void tallies_free(struct tallies *tallies)
{
    ARRAY_FREE(&tallies->list);
    map_free(&tallies->index);
}

struct builder {
    struct profile *profile;
    struct tallies by_call, by_site;
    struct map host_index;
};

static void add_share(struct builder *builder, const struct rank *rank, double share)
{
    struct profile *profile = builder->profile;
    profile->ranks++;
    profile->seconds += (double)rank->watch->samples * STATE_TICK_MS / 1000;
    spread_add(&profile->share, rank, share);

    size_t index = profile->hosts.count;
    if (!map_get_index(&builder->host_index, (uintptr_t)rank->host, &index)) {
        map_put_index(&builder->host_index, (uintptr_t)rank->host, index);
        ARRAY_PUSH(&profile->hosts, (struct profile_host){ .name = rank->host });
    }
    profile->hosts.items[index].ranks++;
    spread_add(&profile->hosts.items[index].share, rank, share);
}

static void add_rank(struct builder *builder, const struct rank *rank)
{
    double share;
    builder->profile->recorded += rank->life != RANK_NO_STATE;
    if (rank_mpi_share(rank, &share))
        add_share(builder, rank, share);
    for (size_t i = 0; i < rank->site_count; i++) {
        const struct state_site *site = &rank->sites[i];
        enum call_kind kind = call_kind(site->call);
        if ((!site->calls && !site->samples) || kind == CALL_KIND_INIT ||
            kind == CALL_KIND_FINALIZE)
            continue;
        builder->profile->calls += site->calls;
        builder->profile->bytes += site->bytes;
        tallies_add(&builder->by_call, rank, site, NULL);
        tallies_add(&builder->by_site, rank, site, rank_user_place(rank, site->site));
    }
}

static int compare_entries(const void *left, const void *right)
{
    const struct profile_entry *a = left, *b = right;
    if (a->share.mean != b->share.mean)
        return COMPARE(b->share.mean, a->share.mean);
    if (a->calls != b->calls)
        return COMPARE(b->calls, a->calls);
    if (a->call != b->call)
        return COMPARE(a->call, b->call);
    return COMPARE(a->place ? a->place->line : 0, b->place ? b->place->line : 0);
}

static int compare_hosts(const void *left, const void *right)
{
    const struct profile_host *a = left, *b = right;
    int by_share = COMPARE(b->share.mean, a->share.mean);
    return by_share ? by_share : strcmp(a->name, b->name);
}

static void finish(struct builder *builder)
{
    struct profile *profile = builder->profile;
    spread_finish(&profile->share, profile->ranks, profile->ranks);
    if (profile->ranks)
        profile->seconds /= (double)profile->ranks;
    for (size_t i = 0; i < builder->by_call.list.count; i++)
        ARRAY_PUSH(&profile->by_call,
                   tally_finish(&builder->by_call.list.items[i], profile->ranks));
    for (size_t i = 0; i < builder->by_site.list.count; i++)
        ARRAY_PUSH(&profile->by_site,
                   tally_finish(&builder->by_site.list.items[i], profile->ranks));
    for (size_t i = 0; i < profile->hosts.count; i++) {
        struct profile_host *host = &profile->hosts.items[i];
        spread_finish(&host->share, host->ranks, host->ranks);
    }
    ARRAY_SORT(&profile->by_call, compare_entries);
    ARRAY_SORT(&profile->by_site, compare_entries);
    ARRAY_SORT(&profile->hosts, compare_hosts);
}

void profile_build(struct profile *profile, const struct job *job, const struct world *world,
                   const struct rankset *only)
{
    *profile = (struct profile){ 0 };
    struct builder builder = { .profile = profile };
    JOB_FOR_EACH_RANK_IN (rank, job, only)
        if (!world || rank->world == world)
            add_rank(&builder, rank);
    finish(&builder);
    tallies_free(&builder.by_call);
    tallies_free(&builder.by_site);
    map_free(&builder.host_index);
}

void profile_free(struct profile *profile)
{
    ARRAY_FREE(&profile->by_call);
    ARRAY_FREE(&profile->by_site);
    ARRAY_FREE(&profile->hosts);
}
