#include "diagnose/hangs/say.h"

#include "base/human.h"

enum { BYSTANDER_ROWS_MAX = 3 };

/* The ranks that a node stands for; where they are of several worlds, those of the first. */
static const char *say_node(struct hang *hang, uint32_t node)
{
    const struct waits *waits = hang->waits;
    bool *marks = xcalloc(waits->graph.nodes.count, sizeof *marks);
    waits_mark_set(waits, node, marks);
    struct rankset ranks = { 0 };
    const struct world *world = NULL;
    JOB_FOR_EACH_RANK (rank, hang->job) {
        if (marks[rank->index] && (!world || world == rank->world)) {
            world = rank->world;
            rankset_add(&ranks, rank->number);
        }
    }
    const char *text = world ? describe_ranks(hang->job->words, world->index, &ranks)
                             : "ranks that are not on record";
    rankset_free(&ranks);
    free(marks);
    return text;
}

static const char *say_members(struct hang *hang, const struct wait *wait, const struct need *need)
{
    const struct state_call *call = need->call;
    const char *which =
        job_words(hang->job, "collective #%llu on %s", (unsigned long long)call->collective.number,
                  describe_team(wait->rank, call->team));
    if (need->on == NO_NODE || need->state[READING_LIKELY] >= NEED_MET)
        return job_words(hang->job, "%s to complete", which);
    if (map_get(&hang->waits->dispute_nodes, need->on))
        return job_words(hang->job, "%s, which the members do not agree on", which);
    const struct state_team *record = rank_find_team(wait->rank, call->team);
    if (call->call == CALL_Comm_create_from_group && record && record->member_step)
        return job_words(hang->job, "%s to make %s too", say_node(hang, need->on),
                         record->name[0] ? record->name : "that communicator");
    if (call->call == CALL_Comm_create_group || call->call == CALL_Intercomm_create ||
        call_is_from_group(call->call))
        return job_words(hang->job, "the same call from some of %s", say_node(hang, need->on));
    return job_words(hang->job, "%s to join %s", say_node(hang, need->on), which);
}

static const char *say_message(struct hang *hang, const struct wait *wait, const struct need *need)
{
    const struct posting *posting = need_posting(hang, wait, need);
    return job_words(hang->job, "a message from %s with %s%s",
                     describe_peer(wait->rank, need->call->team, posting->source),
                     describe_tag(posting->tag).text, describe_on(wait->rank, need->call->team));
}

const char *say_need(struct hang *hang, const struct wait *wait, const struct need *need)
{
    const struct rank *rank = wait->rank;
    const struct state_call *call = need->call;
    switch (need->kind) {
    case NEED_MESSAGE:
        return say_message(hang, wait, need);
    case NEED_RECEIVER:
        return job_words(hang->job, "%s to receive %s with %s%s",
                         describe_peer(rank, call->team, call->peer),
                         call->bytes ? human_bytes(call->bytes).text : "a message",
                         describe_tag(call->tag).text, describe_on(rank, call->team));
    case NEED_CLAIMED:
        return job_words(hang->job, "the data of a message from %s with %s%s",
                         say_node(hang, need->on), describe_tag(call->tag).text,
                         describe_on(rank, call->team));
    case NEED_PARTITIONS:
        return say_partitions(hang, rank, call);
    case NEED_MEMBERS:
        return say_members(hang, wait, need);
    case NEED_LOCK:
        return job_words(hang->job, "the lock on %s in %s, held by %s",
                         call->peer >= 0 ? describe_peer(rank, call->team, call->peer) : "a target",
                         describe_team(rank, call->team), say_node(hang, need->on));
    case NEED_POST:
    case NEED_COMPLETE:
        return job_words(hang->job, "%s of %s%s",
                         need->kind == NEED_POST ? "MPI_Win_post" : "MPI_Win_complete",
                         say_node(hang, need->on), describe_on(rank, call->team));
    case NEED_TARGET:
        return job_words(hang->job, "access to %s%s", say_node(hang, need->on),
                         describe_on(rank, call->team));
    case NEED_STORAGE:
        return describe_team(rank, call->team);
    default:
        return "something that is not on record";
    }
}

const char *say_wait(struct hang *hang, const struct wait *wait, const struct need *need)
{
    const char *posted = "";
    if (need->call != wait->call)
        posted = job_words(hang->job, " (%s%s)", call_name(need->call->call),
                           place_at(rank_call_place(wait->rank, need->call)));
    return job_words(hang->job, "%s %s %s%s for %s%s", describe_rank(wait->rank),
                     thread_is_blocked(wait->thread) ? "waits in" : "polls with",
                     call_name(wait->call->call), place_at(wait_place(wait)),
                     say_need(hang, wait, need), posted);
}

static bool is_in_dispute(const struct hang *hang, const struct wait *wait)
{
    WAIT_FOR_EACH_NEED (need, hang->waits, wait)
        if (need->on != NO_NODE && map_get(&hang->waits->dispute_nodes, need->on))
            return true;
    return false;
}

void hang_add_bystanders(struct hang *hang, struct finding *finding)
{
    /* They are folded apart from the finding's own ranks, which may be at the same places. */
    struct findings scratch = { 0 };
    struct finding *crowd = findings_add(&scratch, finding->kind, SEVERITY_NOTE, LAYER_UNKNOWN);
    HANG_FOR_EACH_WAIT (wait, hang) {
        if (!finding_blames(finding, wait->rank) && !is_in_dispute(hang, wait))
            hang_add_wait_site(crowd, wait);
    }
    for (size_t i = 0; i < crowd->sites.count; i++) {
        const struct finding_site *site = &crowd->sites.items[i];
        finding_add_site(finding, site);
        if (i < BYSTANDER_ROWS_MAX)
            finding_evidence(finding, "held up: %s in %s%s",
                             describe_ranks(hang->job->words, site->world, &site->ranks),
                             site->call, place_at(site->place));
        else if (i == BYSTANDER_ROWS_MAX)
            finding_evidence(finding, "more ranks wait in other places");
    }
    findings_free(&scratch);
}

static const char *reason_for_doubt(const struct wait *wait)
{
    const struct rank *rank = wait->rank;
    if (!thread_is_blocked(wait->thread))
        return "only polls, and may yet give up";
    if (!rank_is_steady(rank))
        return "has a record that is damaged or out of date";
    if (rank->watch->wakeup.source)
        return rank_describe_waker(rank);
    if (rank_idle_seconds(rank) < SETTLED_SECONDS)
        return "has waited for less than 2 s";
    if (rank->summary->thread_level == STATE_MULTIPLE && rank->watch->program_threads > 1)
        return "has other threads, which could still call MPI";
    return rank_may_be_woken(rank) ? rank_describe_waker(rank)
                                   : "made calls that could not all be recorded";
}

/* 0 for a rank that is in no doubt. A wake-up outlasts the other doubts, so it says most. */
static int weight_of_doubt(const struct finding *finding, const struct rank *rank)
{
    if (rank_is_proven(rank) && rank_counts_all_messages(rank))
        return 0;
    return 1 + 2 * finding_blames(finding, rank) + (rank->watch->wakeup.source != 0);
}

void hang_note_doubt(struct hang *hang, struct finding *finding)
{
    if (finding->certain)
        return;
    const struct wait *doubted = NULL;
    int heaviest = 0;
    HANG_FOR_EACH_WAIT (wait, hang) {
        int weight = weight_of_doubt(finding, wait->rank);
        if (weight > heaviest) {
            heaviest = weight;
            doubted = wait;
        }
    }
    if (doubted)
        finding_evidence(finding, "this is not certain: %s %s", describe_rank(doubted->rank),
                         reason_for_doubt(doubted));
    else
        finding_evidence(finding,
                         "this is not certain: the records do not rule out that one of these "
                         "calls completes after all");
}
