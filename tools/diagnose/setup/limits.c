#include "diagnose/setup/environment.h"

#include "base/human.h"

/* Full tables of files, events and stacks say so where they are shown. */
static const struct {
    enum state_section_index section;
    enum state_gap gap;
    uint32_t limit;
    const char *what;
} LIMITS[] = {
    { SECTION_threads, STATE_GAP_THREADS, STATE_THREADS, "threads in MPI" },
    { SECTION_requests, STATE_GAP_REQUESTS, STATE_REQUESTS, "pending requests" },
    { SECTION_peers, STATE_GAP_PEERS, STATE_PEERS, "peers" },
    { SECTION_checkpoints, STATE_GAP_TEAMS, STATE_TEAMS, "communicators, files and windows" },
    { SECTION_sites, STATE_GAP_SITES, STATE_SITES, "call sites" },
    { SECTION_epochs, STATE_GAP_EPOCHS, STATE_EPOCHS, "locks and epochs on windows" },
};

void limits_add_evidence(const struct job *job, struct findings *findings)
{
    struct finding *finding = findings->list.count ? findings->list.items[0] : NULL;
    for (size_t i = 0; finding && i < COUNT_OF(LIMITS); i++) {
        struct rankset ranks = { 0 };
        JOB_FOR_EACH_RANK (rank, job)
            if (rank->world->index == finding->world && (rank->summary->gaps & LIMITS[i].gap) &&
                (rank->summary->full_tables >> STATE_LAYOUT[LIMITS[i].section].empty.id & 1))
                rankset_add(&ranks, rank->number);
        if (ranks.count)
            finding_evidence(finding, "%s had more than %s %s, and the rest were not recorded",
                             rankset_phrase(&ranks).text, human_count(LIMITS[i].limit).text,
                             LIMITS[i].what);
        rankset_free(&ranks);
    }
}
