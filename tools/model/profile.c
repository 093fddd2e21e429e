#include "model/profile.h"

#include "base/map.h"

#include <math.h>
#include <string.h>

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
    spread->ranks++;
}

static void spread_finish(struct spread *spread, size_t ranks)
{
    if (spread->ranks < ranks)
        spread->least = 0;
    if (ranks > 0)
        spread->mean /= (double)ranks;
}

static void close_rank(struct profile_entry *entry)
{
    if (entry->rank)
        spread_add(&entry->share, entry->rank, fmin(1, entry->rank_share));
    entry->rank_share = 0;
}

static void add_site(profile_entries *entries, struct map *keys, const struct rank *rank,
                     const struct state_site *site, const struct place *place)
{
    size_t index = map_number(keys, hash_mix(site->call, (uintptr_t)place_source(place)));
    if (index == entries->count)
        ARRAY_PUSH(entries, (struct profile_entry){ .call = site->call, .place = place });
    struct profile_entry *entry = &entries->items[index];
    entry->calls += site->calls;
    entry->bytes += site->bytes;
    if (rank->watch->samples == 0)
        return;
    if (entry->rank != rank)
        close_rank(entry);
    entry->rank = rank;
    entry->rank_share += share_of(rank, site->samples);
}

struct keys {
    struct map calls, sites, hosts;
};

static void add_rank(struct profile *profile, struct keys *keys, const struct rank *rank)
{
    double share;
    profile->calls += rank->calls;
    profile->bytes += rank->bytes;
    profile->recorded += rank->life != RANK_NO_STATE;
    if (rank_mpi_share(rank, &share)) {
        profile->ranks++;
        profile->seconds += (double)rank->watch->samples * STATE_TICK_MS / 1000;
        spread_add(&profile->share, rank, share);
        size_t host = map_number(&keys->hosts, (uintptr_t)rank->host);
        if (host == profile->hosts.count)
            ARRAY_PUSH(&profile->hosts, (struct profile_host){ .name = rank->host });
        spread_add(&profile->hosts.items[host].share, rank, share);
    }
}

static void add_sites(struct profile *profile, struct keys *keys, const struct rank *rank)
{
    RANK_FOR_EACH_SITE (site, rank) {
        if (!state_site_counts(site))
            continue;
        add_site(&profile->by_call, &keys->calls, rank, site, NULL);
        add_site(&profile->by_site, &keys->sites, rank, site, rank_user_place(rank, site->site));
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

static void finish_entries(profile_entries *entries, size_t ranks)
{
    for (size_t i = 0; i < entries->count; i++) {
        close_rank(&entries->items[i]);
        spread_finish(&entries->items[i].share, ranks);
    }
    ARRAY_SORT(entries, compare_entries);
}

static void build(struct profile *profile, const struct job *job, const struct world *world,
                  const struct rankset *only, bool with_sites)
{
    *profile = (struct profile){ 0 };
    struct keys keys = { 0 };
    JOB_FOR_EACH_RANK_IN (rank, job, only) {
        if (world && rank->world != world)
            continue;
        add_rank(profile, &keys, rank);
        if (with_sites)
            add_sites(profile, &keys, rank);
    }
    map_free(&keys.calls);
    map_free(&keys.sites);
    map_free(&keys.hosts);

    spread_finish(&profile->share, profile->ranks);
    if (profile->ranks)
        profile->seconds /= (double)profile->ranks;
    finish_entries(&profile->by_call, profile->ranks);
    finish_entries(&profile->by_site, profile->ranks);
    for (size_t i = 0; i < profile->hosts.count; i++)
        spread_finish(&profile->hosts.items[i].share, profile->hosts.items[i].share.ranks);
    ARRAY_SORT(&profile->hosts, compare_hosts);
}

void profile_build(struct profile *profile, const struct job *job, const struct world *world,
                   const struct rankset *only)
{
    build(profile, job, world, only, true);
}

void profile_build_totals(struct profile *profile, const struct job *job, const struct world *world,
                          const struct rankset *only)
{
    build(profile, job, world, only, false);
}

void profile_free(struct profile *profile)
{
    ARRAY_FREE(&profile->by_call);
    ARRAY_FREE(&profile->by_site);
    ARRAY_FREE(&profile->hosts);
}
