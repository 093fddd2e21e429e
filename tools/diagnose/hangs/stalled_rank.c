#include "base/human.h"
#include "base/text.h"
#include "diagnose/hangs/kinds.h"
#include "diagnose/io/io.h"

#include <string.h>

enum { ROWS_MAX = 3 };

static bool is_still_taking_part(const struct rank *rank)
{
    for (size_t i = 0; i < rank->thread_count; i++)
        if (thread_runs_callback(rank, &rank->threads[i]))
            return true;
    for (size_t i = 0; i < rank->request_count; i++)
        if (request_is_pending(&rank->requests[i]))
            return true;
    return false;
}

/* A rank that has done its part may still hold up a transfer, since MPI moves data only inside its
 * calls. A member that has left a collective behind does not. */
static void mark_awaited(const struct hang *hang, bool *awaited)
{
    const struct waits *waits = hang->waits;
    bool *partners = xcalloc(waits->graph.nodes.count, sizeof *partners);
    HANG_FOR_EACH_WAIT (wait, hang) {
        bool open = waits_has_open_need(waits, wait);
        WAIT_FOR_EACH_NEED (need, waits, wait) {
            bool arrived = need->kind == NEED_MEMBERS && need->state[READING_LIKELY] >= NEED_MET;
            if (need->open || !open)
                waits_mark_set(waits, need->on, arrived ? partners : awaited);
        }
    }
    for (uint32_t i = 0; i < hang->job->rank_count; i++)
        awaited[i] |= partners[i] && is_still_taking_part(&hang->job->ranks[i]);
    free(partners);
}

static bool *choose(const struct hang *hang, enum suspects suspects)
{
    bool *chosen = xcalloc(hang->waits->graph.nodes.count, sizeof *chosen);
    if (suspects == SUSPECTS_AWAITED)
        mark_awaited(hang, chosen);
    bool finalizing = false;
    JOB_FOR_EACH_RANK (rank, hang->job)
        finalizing |= rank_reached_finalize(rank);

    JOB_FOR_EACH_RANK (rank, hang->job) {
        if (suspects == SUSPECTS_FROZEN)
            chosen[rank->index] = rank->status == STATUS_FROZEN;
        else
            chosen[rank->index] = rank->status == STATUS_OUTSIDE &&
                                  (suspects == SUSPECTS_AWAITED ? chosen[rank->index] : finalizing);
    }
    return chosen;
}

static void note_last_call(struct finding *finding, const struct rank *rank)
{
    if (rank->stale || rank->thread_count == 0 || !rank->threads[0].call.call)
        return;
    const struct rank_thread *thread = &rank->threads[0];
    if (thread_is_blocked(thread) && rank->thread_count > 1)
        return;
    finding_evidence(finding, "%s %s %s%s", describe_rank(rank),
                     thread_is_blocked(thread) ? "is inside" : "last called",
                     describe_call(rank, &thread->call),
                     place_at(rank_user_place(rank, thread->call.site)));
}

static void describe_frozen(struct finding *finding, const struct rank *rank)
{
    const char *who = finding_who(finding);
    bool is_unheard = rank->unseen_seconds > 0;
    finding->layer = is_unheard ? LAYER_UNKNOWN : LAYER_SYSTEM;
    finding_summary(finding, "%s %s stopped running while the others wait", who,
                    is_unheard                  ? "may have"
                    : finding->ranks.count == 1 ? "has"
                                                : "have");
    finding_evidence(finding, "%s (process %d on %s) %s", describe_rank(rank), rank->pid,
                     rank->host,
                     is_unheard ? "is on a host that no longer renews its record: the host has "
                                  "failed, or has lost the log directory"
                                : "has no heartbeat: it was stopped by a signal or a debugger, or "
                                  "killed, or its host has failed");
    finding_rule(finding, "frozen");
}

static void describe_computing(struct hang *hang, struct finding *finding,
                               const struct rank_stack *thread)
{
    const struct place *place = stack_user_place(thread->stack);
    bool moves = thread->steady + 1 < thread->depth;
    const char *load = "";
    if (thread->window_ms)
        load = job_words(hang->job, "it uses %.0f%% of a CPU, and ",
                         100.0 * thread->cpu_ms / thread->window_ms);
    if (thread->looks < 2) {
        finding_evidence(
            finding, "%sits stack was sampled only once, which cannot tell hung from slow", load);
        finding_hint(finding, "look again later. If this phase is meant to take so long, raise "
                              "--timeout.");
    } else if (moves) {
        finding_evidence(finding, "%sits stack changes between samples: it may be slow, not hung",
                         load);
        finding_rule(finding, "computing");
        if (hang->job->running && finding->severity == SEVERITY_ERROR)
            finding->severity = SEVERITY_WARNING;
    } else {
        finding_evidence(finding, "%sits stack did not move in %u samples: it is looping in %s",
                         load, thread->looks, place_text(place));
        finding_rule(finding, "looping");
    }
}

static const char *hint_for_system_call(const struct rank *rank, const struct rank_stack *thread)
{
    const char *call = thread->syscall;
    if (thread->flags & STATE_STACK_STANDARD_INPUT)
        return rank->number == 0 && rank->world->index == 0
                   ? "it reads standard input: give the launcher a file there, with `<`."
                   : "it reads standard input, which the launcher gives only to rank 0.";
    if (strcmp(call, "pause") == 0 || text_starts_with(call, "rt_sig"))
        return "it waits for a signal: find what should send one.";
    if (strcmp(call, "wait4") == 0 || strcmp(call, "waitid") == 0)
        return "it waits for a child process: look at that with `ps` on its host.";
    return *thread->file ? "find what should be at the other end of that file, pipe or socket."
                         : "find what that call waits for.";
}

static void describe_blocked(struct hang *hang, struct finding *finding, const struct rank *rank,
                             const struct rank_stack *thread)
{
    enum state_activity activity = thread ? thread->activity : STATE_ACTIVITY_UNKNOWN;
    if (activity == STATE_ACTIVITY_SYSCALL && (thread->flags & STATE_STACK_UNINTERRUPTIBLE)) {
        finding->layer = *thread->file ? LAYER_STORAGE : LAYER_SYSTEM;
        finding_rule(finding, "device");
    } else if (activity == STATE_ACTIVITY_SYSCALL) {
        finding_rule(finding,
                     thread->flags & STATE_STACK_STANDARD_INPUT ? "standard-input" : "system-call");
        finding_hint(finding, "%s", hint_for_system_call(rank, thread));
    } else if (activity == STATE_ACTIVITY_SLEEPING) {
        finding_rule(finding, "sleeping");
    } else if (activity == STATE_ACTIVITY_PAGING) {
        finding->layer = LAYER_SYSTEM;
        finding_rule(finding, "paging");
    } else if (activity == STATE_ACTIVITY_STOPPED) {
        finding->layer = LAYER_SYSTEM;
        finding_rule(finding, "stopped");
    } else if (activity != STATE_ACTIVITY_UNKNOWN) {
        finding_rule(finding, "lock");
    } else {
        finding_hint(finding, "look at what that rank does after its last MPI call.");
    }
    const char *mount =
        thread ? io_describe_mount(rank, thread->file, &finding->owner->arena) : NULL;
    if (mount)
        finding_evidence(finding, "%s", mount);
    activity_note_locks(hang, finding, rank);
}

static void describe_outside(struct hang *hang, struct finding *finding, const struct rank *rank)
{
    const struct rank_stack *thread = activity_thread(rank);
    const struct place *place = thread ? stack_user_place(thread->stack) : NULL;
    const char *doing = job_words(hang->job, "%s%s", say_activity(hang, thread),
                                  place ? job_words(hang->job, " in %s", place_text(place)) : "");
    struct human idle = human_duration(rank_idle_seconds(rank));
    if (finding->ranks.count == 1) {
        finding_summary(finding, "the others wait for %s, which has been %s for %s",
                        describe_rank(rank), doing, idle.text);
    } else {
        finding_summary(finding, "the others wait for %s, which have made no MPI call for %s",
                        finding_who(finding), human_duration(hang->job->idle_seconds).text);
        finding_evidence(finding, "outside MPI:");
        for (size_t i = 0; i < finding->sites.count && i < ROWS_MAX; i++) {
            const struct finding_site *site = &finding->sites.items[i];
            const struct world *world = hang->job->worlds.items[site->world];
            finding_evidence(
                finding, "%s\t%s\t%s", describe_ranks(hang->job->words, site->world, &site->ranks),
                say_activity(hang, activity_thread(&world->ranks[rankset_first(&site->ranks)])),
                place_text(site->place));
        }
    }
    note_last_call(finding, rank);
    if (thread && thread->activity == STATE_ACTIVITY_RUNNING)
        describe_computing(hang, finding, thread);
    else
        describe_blocked(hang, finding, rank, thread);
}

static void add_site(struct finding *finding, const struct rank *rank)
{
    const struct rank_stack *thread = activity_thread(rank);
    if (thread && stack_user_place(thread->stack))
        finding_site_from(finding, rank, NULL, thread->stack);
    else if (rank->thread_count > 0 && !rank->stale)
        finding_site_of_call(finding, rank, &rank->threads[0].call);
}

bool stalled_rank_report(struct hang *hang, enum suspects suspects)
{
    bool *chosen = choose(hang, suspects);
    struct finding *finding = NULL;
    const struct rank *first = NULL;
    JOB_FOR_EACH_RANK (rank, hang->job) {
        if (!chosen[rank->index])
            continue;
        if (!first) {
            first = rank;
            finding = hang_finding(hang, KIND_STALLED_RANK, LAYER_APPLICATION, rank);
        }
        finding_blame(finding, rank);
        add_site(finding, rank);
    }
    free(chosen);
    if (!first)
        return false;

    if (suspects == SUSPECTS_FROZEN) {
        describe_frozen(finding, first);
        note_last_call(finding, first);
    } else {
        describe_outside(hang, finding, first);
    }
    if (suspects == SUSPECTS_UNFINISHED)
        finding_evidence(finding, "the other ranks have reached MPI_Finalize");
    hang_add_bystanders(hang, finding);
    return true;
}
