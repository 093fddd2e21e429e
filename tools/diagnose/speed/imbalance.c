#include "diagnose/speed/imbalance.h"

#include "base/map.h"
#include "model/profile.h"

#include <math.h>

enum { MOST_SITES = 3 };

#define SHORTEST_RUN_SECONDS 2.0
#define SMALLEST_LOSS 0.15 /* of the run: less is not worth the reader's time */
#define SMALLEST_SITE_SHARE 0.05

/* How far the lowest of many equal ranks can lie below their mean by the luck of sampling. */
static double sampling_noise(const struct profile *all)
{
    double samples = all->seconds * 1000 / STATE_TICK_MS;
    double deviation = sqrt(all->share.mean * (1 - all->share.mean) / samples);
    return deviation * (sqrt(2 * log((double)all->ranks)) + 2);
}

static void split_ranks(const struct world *world, const struct profile *all, struct rankset *busy,
                        struct rankset *waiting)
{
    double boundary = (all->share.least + all->share.mean) / 2;
    for (int rank = 0; rank < world->size; rank++) {
        double share;
        if (rank_mpi_share(&world->ranks[rank], &share))
            rankset_add(share < boundary ? busy : waiting, rank);
    }
}

static bool rank_calls_from(const struct rank *rank, const struct profile_entry *entry)
{
    RANK_FOR_EACH_SITE (site, rank) {
        if (!entry->place || site->call != entry->call)
            continue;
        const struct place *place = rank_user_place(rank, site->site);
        if (place && place->source == entry->place->source)
            return true;
    }
    return false;
}

static void add_waiting_sites(struct finding *finding, const struct world *world,
                              const struct profile *waiting, const struct rankset *ranks)
{
    for (size_t i = 0; i < waiting->by_site.count && i < MOST_SITES; i++) {
        const struct profile_entry *entry = &waiting->by_site.items[i];
        if (entry->share.mean < SMALLEST_SITE_SHARE || !entry->call)
            return;
        if (i == 0)
            finding_evidence(finding, "the longest waits of %s:", rankset_phrase(ranks).text);
        finding_evidence(finding, "%s\t%s\t%.0f%% of their time", call_name(entry->call),
                         place_text(entry->place), 100 * entry->share.mean);
        RANKSET_FOR_EACH (rank, ranks)
            if (rank_calls_from(&world->ranks[rank], entry))
                finding_site(finding, rank, call_name(entry->call), entry->place);
    }
}

static bool share_no_host(const struct profile *a, const struct profile *b)
{
    struct map hosts = { 0 };
    for (size_t i = 0; i < a->hosts.count; i++)
        map_put_index(&hosts, (uintptr_t)a->hosts.items[i].name, i);
    bool apart = true;
    for (size_t i = 0, index; i < b->hosts.count; i++)
        apart &= !map_get_index(&hosts, (uintptr_t)b->hosts.items[i].name, &index);
    map_free(&hosts);
    return apart;
}

static void add_hint(struct finding *finding, const struct profile *busy,
                     const struct profile *waiting)
{
    const char *advice = "share out the work more evenly: more ranks will not make the job faster "
                         "while they wait for these.";
    if (busy->ranks > busy->hosts.count && share_no_host(busy, waiting)) {
        finding_evidence(finding, "the slow ranks are all the ranks of host %s%s",
                         busy->hosts.items[0].name, busy->hosts.count > 1 ? " and others" : "");
        finding_rule(finding, "slow-host");
        advice = "look at those hosts first: another job, a slower processor or several ranks "
                 "bound to one core would explain it. Otherwise share out the work more evenly.";
    }
    finding_hint(finding, "%s `mpiwhy merge --profile` shows where the time went.", advice);
}

static void report(const struct world *world, const struct profile *all, struct findings *findings)
{
    struct finding *finding = findings_add(findings, KIND_IMBALANCE, SEVERITY_NOTE, LAYER_UNKNOWN);
    struct rankset others = { 0 };
    finding->world = world->index;
    split_ranks(world, all, &finding->ranks, &others);

    struct profile busy, waiting;
    profile_build_totals(&busy, world->job, world, &finding->ranks);
    profile_build(&waiting, world->job, world, &others);
    finding_summary(
        finding, "the others wait for %s: they spent %.0f%% of their time in MPI, against %.0f%%",
        rankset_phrase(&finding->ranks).text, 100 * waiting.share.mean, 100 * busy.share.mean);
    finding_evidence(finding,
                     "with the work spread evenly, the job could take up to %.0f%% less time",
                     100 * (all->share.mean - all->share.least));
    add_hint(finding, &busy, &waiting);
    add_waiting_sites(finding, world, &waiting, &others);
    profile_free(&busy);
    profile_free(&waiting);
    rankset_free(&others);
}

static bool waits_are_explained(const struct findings *findings)
{
    for (size_t i = 0; i < findings->list.count; i++)
        if (findings->list.items[i]->hang || findings->list.items[i]->severity == SEVERITY_ERROR)
            return true;
    return findings->stalled;
}

void diagnose_imbalance(const struct job *job, struct findings *findings)
{
    if (waits_are_explained(findings))
        return;
    for (size_t i = 0; i < job->worlds.count; i++) {
        struct profile all;
        profile_build_totals(&all, job, job->worlds.items[i], NULL);
        if (all.ranks > 1 && all.seconds >= SHORTEST_RUN_SECONDS &&
            all.share.mean - all.share.least > fmax(SMALLEST_LOSS, sampling_noise(&all)))
            report(job->worlds.items[i], &all, findings);
        profile_free(&all);
    }
}
