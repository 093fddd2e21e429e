#include "diagnose/diagnose.h"

#include "diagnose/causes/causes.h"
#include "diagnose/deaths/death.h"
#include "diagnose/deaths/deaths.h"
#include "diagnose/deaths/reason.h"
#include "diagnose/hangs/kinds.h"
#include "diagnose/io/io.h"
#include "diagnose/misuse/misuse.h"
#include "diagnose/setup/environment.h"
#include "diagnose/setup/inside_mpi.h"
#include "diagnose/setup/startup.h"
#include "diagnose/speed/imbalance.h"

static bool has_hang(const struct findings *findings)
{
    for (size_t i = 0; i < findings->list.count; i++)
        if (findings->list.items[i]->hang)
            return true;
    return false;
}

/* Once members are out of step, calls that look alike need not be the same. */
static bool blame_earlier_mismatch(struct hang *hang)
{
    struct finding *mismatch = findings_find(hang->findings, KIND_COLLECTIVE_MISMATCH);
    HANG_FOR_EACH_WAIT (wait, hang)
        WAIT_FOR_EACH_NEED (need, hang->waits, wait)
            if (mismatch && need->kind == NEED_MEMBERS && !need->open &&
                map_get(&hang->waits->disputes.by_team, need->call->team)) {
                mismatch->hang = true;
                hang_add_bystanders(hang, mismatch);
                return true;
            }
    return false;
}

static void follow_waits(struct hang *hang)
{
    if (!stalled_rank_report(hang, SUSPECTS_FROZEN) && !transport_report(hang, true) &&
        !stalled_rank_report(hang, SUSPECTS_AWAITED) && !blame_earlier_mismatch(hang) &&
        !transport_report(hang, false) && !stalled_rank_report(hang, SUSPECTS_UNFINISHED))
        unexplained_report(hang);
}

/* Before the timeout, a hang that is not proved may be no more than a slow phase. */
static enum severity severity_of_likely(const struct job *job)
{
    if (job->stalled)
        return SEVERITY_ERROR;
    return job->running ? SEVERITY_NOTE : SEVERITY_WARNING;
}

/* A proof stands whatever else has happened; anything less gives way to a death. */
static void diagnose_waits(struct hang *hang, bool explained)
{
    bool proven = hang_solve(hang, READING_PROVEN);
    bool guess = !proven && !explained && hang->job->quiet;
    bool stuck = proven || (guess && hang_solve(hang, READING_LIKELY));
    hang->severity = proven ? SEVERITY_ERROR : severity_of_likely(hang->job);

    collective_mismatch_report(hang);
    if (stuck) {
        partitions_report(hang);
        message_mismatch_report(hang);
        finished_peer_report(hang);
        deadlock_report(hang);
    }
    if (guess && !has_hang(hang->findings))
        follow_waits(hang);
    if (hang->job->finished && !explained)
        leftovers_report(hang);
}

static bool is_death(const struct finding *finding)
{
    return finding->kind >= KIND_CRASH && finding->kind <= KIND_NO_FINALIZE;
}

/* A collective that the members disagree on is what makes MPI fail inside it. */
static bool died_in_dispute(const struct hang *hang)
{
    JOB_FOR_EACH_RANK (rank, hang->job) {
        if (rank->status == STATUS_DEAD && death_is_in_call(rank) &&
            call_has(death_thread(rank)->call.call, CALL_COLLECTIVE) &&
            map_get(&hang->waits->disputes.by_team, death_thread(rank)->call.team))
            return true;
    }
    return false;
}

/* Lower comes first. Findings of equal rank keep the order in which they were made. */
static int precedence(const struct finding *finding, bool mismatch_first)
{
    int within = 1;
    if (finding->follows)
        within = 2;
    else if ((finding->hang && finding->certain && finding->kind < KIND_STALLED_RANK) ||
             (finding->kind == KIND_COLLECTIVE_MISMATCH && mismatch_first))
        within = 0;
    return (int)finding->severity * 3 + within;
}

static void put_in_order(struct findings *findings, bool mismatch_first)
{
    struct finding **list = findings->list.items;
    for (size_t i = 1; i < findings->list.count; i++) {
        struct finding *moving = list[i];
        size_t at = i;
        for (; at > 0 &&
               precedence(list[at - 1], mismatch_first) > precedence(moving, mismatch_first);
             at--)
            list[at] = list[at - 1];
        list[at] = moving;
    }
}

static bool explains_waits(const struct findings *findings)
{
    for (size_t i = 0; i < findings->list.count; i++) {
        const struct finding *finding = findings->list.items[i];
        if (finding->severity == SEVERITY_ERROR && (finding->hang || is_death(finding)))
            return true;
    }
    return false;
}

static bool all_waits_are_stuck(const struct hang *hang)
{
    HANG_FOR_EACH_WAIT (wait, hang)
        if (!waits_is_stuck(hang->waits, wait->node))
            return false;
    return true;
}

void diagnose(const struct job *job, struct findings *findings)
{
    struct waits waits;
    findings->stalled = job->stalled;
    findings->stalled_seconds = job->idle_seconds;
    diagnose_deaths(job, findings);
    diagnose_startup(job, findings);

    waits_build(&waits, job);
    struct hang hang = { .job = job, .waits = &waits, .findings = findings };
    bool explained = explains_waits(findings);
    diagnose_waits(&hang, explained);
    diagnose_io(job, findings);
    diagnose_misuse(job, findings);
    diagnose_environment(job, findings);
    long_wait_report(&hang);
    diagnose_imbalance(job, findings);
    put_in_order(findings, !explained || died_in_dispute(&hang));
    if (!inside_mpi_explain(job, findings))
        reason_lead(job, findings);
    limits_add_evidence(job, findings);

    if (waits.reading == READING_PROVEN && !all_waits_are_stuck(&hang))
        hang_solve(&hang, READING_LIKELY);
    const struct finding *first = findings->list.count ? findings->list.items[0] : NULL;
    picture_draw(&hang, first && (first->hang || first->severity == SEVERITY_ERROR) ? first : NULL);
    hang_free(&hang);
    waits_free(&waits);
    causes_add_cures(findings);
}
