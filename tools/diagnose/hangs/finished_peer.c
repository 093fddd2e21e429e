#include "base/human.h"
#include "base/text.h"
#include "diagnose/hangs/parting.h"
#include "model/rank_facts.h"

enum { WAITS_SHOWN = 2 };

static const struct place *finalize_place(const struct rank *rank)
{
    return rank_user_place(rank, rank->summary->finalize_site);
}

static const struct state_call *last_call(const struct rank *rank)
{
    const struct call_list *ring = &rank_history(rank)->threads[0];
    for (size_t i = ring->count; i-- > 0;) {
        enum call_kind kind = call_kind(ring->calls[i].call);
        if (kind != CALL_KIND_FINALIZE && kind != CALL_KIND_INIT &&
            rank_user_place(rank, ring->calls[i].site))
            return &ring->calls[i];
    }
    return NULL;
}

static const char *hint_for(const struct rank *finished, const struct place *waiting)
{
    enum place_language language = waiting ? waiting->language : LANGUAGE_UNKNOWN;
    bool in_python = (language == LANGUAGE_PYTHON && !rank_runs_r(finished)) ||
                     text_starts_with(text_basename(finished->world->program), "python");
    /* A script that calls MPI.Finalize itself has a line for it. */
    if (in_python && !finalize_place(finished))
        return "the script ended early on that rank, by an exception, sys.exit() or a branch that "
               "the others did not take. Under `python -m mpi4py`, an error on one rank ends the "
               "whole job.";
    if (rank_runs_r(finished))
        return "an error or mpi.quit() on one rank ends only that rank: look for its message in "
               "the job's output. Call mpi.abort() in a tryCatch() handler to end all ranks.";
    if (language == LANGUAGE_FORTRAN)
        return "look for a branch, a shorter loop or an error path that takes only some ranks to "
               "MPI_Finalize. To stop on an error, call MPI_Abort, not MPI_Finalize and STOP.";
    return job_words(finished->world->job,
                     "look for a branch, a shorter loop or an error path that takes only some "
                     "ranks to %s. To stop on an error, call MPI_Abort.",
                     rank_finalize_name(finished));
}

static struct finding *blame_finished(struct hang *hang, const bool *awaited)
{
    struct finding *finding = NULL;
    JOB_FOR_EACH_RANK (rank, hang->job) {
        if (!awaited[rank->index] || !hang->reaches_finished[rank->index])
            continue;
        if (!finding)
            finding = hang_finding(hang, KIND_FINISHED_PEER, LAYER_APPLICATION, rank);
        finding_blame(finding, rank);
        if (finalize_place(rank))
            finding_site_in(finding, rank, rank_finalize_name(rank), finalize_place(rank));
    }
    return finding;
}

static const struct rank *first_blamed(const struct hang *hang, const struct finding *finding)
{
    return &hang->job->worlds.items[finding->world]->ranks[rankset_first(&finding->ranks)];
}

static void describe_finished(struct hang *hang, struct finding *finding, const struct wait *first)
{
    const struct rank *rank = first_blamed(hang, finding);
    const struct state_call *last = last_call(rank);
    finding_evidence(finding, "%s called %s%s%s", describe_rank(rank), rank_finalize_name(rank),
                     finalize_place(rank) ? place_at(finalize_place(rank)) : " on its way out",
                     last ? job_words(hang->job, ", after %s%s", describe_call(rank, last),
                                      place_at(rank_call_place(rank, last)))
                          : "");
    if (last && !finalize_place(rank))
        finding_site_of_call(finding, rank, last);
    finding_hint(finding, "%s", hint_for(rank, wait_place(first)));
}

/* Returns how many ranks wait for the finished directly. */
static size_t describe_waits(struct hang *hang, struct finding *finding)
{
    size_t waiters = 0;
    const struct rank *previous = NULL;
    bool noted = false;
    HANG_FOR_EACH_WAIT (wait, hang)
        WAIT_FOR_EACH_NEED (need, hang->waits, wait) {
            if (hang_root(hang, wait, need) != ROOT_FINISHED || wait->rank == previous)
                continue;
            previous = wait->rank;
            size_t sites = finding->sites.count;
            hang_add_wait_site(finding, wait);
            bool is_new_place = finding->sites.count > sites;
            if (need->call != wait->call)
                finding_site_of_call(finding, wait->rank, need->call);
            if (waiters++ == 0 || (is_new_place && finding->evidence.count <= WAITS_SHOWN)) {
                finding_evidence(finding, "%s", say_wait(hang, wait, need));
                noted = noted || near_miss_note(hang, finding, wait, need);
            }
        }
    return waiters;
}

void finished_peer_report(struct hang *hang)
{
    bool *awaited = xcalloc(hang->waits->graph.nodes.count, sizeof *awaited);
    const struct wait *first = NULL;
    HANG_FOR_EACH_WAIT (wait, hang)
        WAIT_FOR_EACH_NEED (need, hang->waits, wait)
            if (hang_root(hang, wait, need) == ROOT_FINISHED) {
                waits_mark_set(hang->waits, need->on, awaited);
                first = first ? first : wait;
            }
    struct finding *finding = first ? blame_finished(hang, awaited) : NULL;
    free(awaited);
    if (!finding)
        return;

    describe_finished(hang, finding, first);
    size_t waiters = describe_waits(hang, finding);
    finding_summary(finding, "%s reached %s while %s for %s", finding_who(finding),
                    rank_finalize_name(first_blamed(hang, finding)),
                    waiters == 1
                        ? job_words(hang->job, "%s still waits", describe_rank(first->rank))
                        : job_words(hang->job, "%s ranks still wait", human_count(waiters).text),
                    finding->ranks.count == 1 ? "it" : "them");
    if (first->need_count == 1)
        parting_note_finished(hang, &hang->waits->needs.items[first->first_need], finding);
    finalizer_note(hang, finding);
    if (hang->waits->list.count > 1)
        hang_add_bystanders(hang, finding);
    hang_note_doubt(hang, finding);
}
