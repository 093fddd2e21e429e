#include "render/overview.h"

#include "model/describe.h"
#include "model/events.h"

#include <string.h>

static bool has_no_record(const struct rank *rank)
{
    return rank->life == RANK_NO_STATE;
}

static bool ended_badly(const struct rank *rank)
{
    return rank->summary->stage == STATE_FINALIZED &&
           (rank->end->how != STATE_END_FINALIZED || rank->end->code != 0);
}

static bool has_not_exited(const struct rank *rank)
{
    return rank->end->flags & STATE_END_NOT_EXITED;
}

/* A rank that runs while it is read is bound to look torn now and then. */
static bool is_damaged(const struct rank *rank)
{
    return rank->damaged && !rank->moved;
}

static bool lost_events(const struct rank *rank)
{
    return (rank->summary->gaps & STATE_GAP_EVENTS) || rank_event(rank, EVENT_record_fault, NULL) ||
           rank_event(rank, EVENT_log_full, NULL);
}

static bool spawned_unrecorded_ranks(const struct rank *rank)
{
    for (size_t i = 0; i < rank->team_count && rank->world->job->worlds.count == 1; i++)
        if (rank->teams[i].made_by == CALL_Comm_spawn ||
            rank->teams[i].made_by == CALL_Comm_spawn_multiple)
            return true;
    return false;
}

static bool used_unknown_team(const struct rank *rank)
{
    return rank->summary->gaps & STATE_GAP_UNKNOWN_TEAM;
}

/* Sites and epochs only help to explain a hang, which would be seen without them. */
static bool lost_calls(const struct rank *rank)
{
    return rank->summary->gaps & ~(STATE_GAP_SITES | STATE_GAP_EPOCHS | STATE_GAP_TALLIES);
}

static bool lost_count_of_messages(const struct rank *rank)
{
    return rank->summary->gaps & STATE_GAP_TALLIES;
}

/* The gravest first. The ranks go between the words. */
static const struct {
    bool (*holds)(const struct rank *rank);
    const char *before, *after;
} DOUBTS[] = {
    { ended_badly, "", " failed after MPI_Finalize" },
    { has_no_record, "a fault may have been missed: there is no readable record of ", "" },
    { is_damaged, "a fault may have been missed: the record of ", " is damaged" },
    { has_not_exited, "it is not known how ",
      " ended after MPI_Finalize: still running, or killed" },
    { lost_events, "a fault may have been missed: ", " could not record everything" },
    { spawned_unrecorded_ranks, "a fault may have been missed: there is no record of what ",
      " spawned" },
    { used_unknown_team, "a fault may have been missed: ",
      " used a communicator that is not recorded, such as a session's" },
    { lost_calls, "a fault may have been missed: not all calls of ", " could be followed" },
    { lost_count_of_messages, "it is not known whether all messages to and from ", " arrived" },
};

/* Those of the first world that has any; NULL if none has. */
static const char *ranks_where(const struct job *job, bool (*holds)(const struct rank *rank))
{
    struct rankset ranks = { 0 };
    int world = 0;
    JOB_FOR_EACH_RANK (rank, job) {
        if ((ranks.count == 0 || rank->world->index == world) && holds(rank)) {
            world = rank->world->index;
            rankset_add(&ranks, rank->number);
        }
    }
    const char *words = ranks.count ? describe_ranks(job->words, world, &ranks) : NULL;
    rankset_free(&ranks);
    return words;
}

/* The other problems are with binaries and with other jobs' files. */
static bool has_unused_file(const struct job *job)
{
    for (size_t i = 0; i < job->problems.count; i++) {
        const char *path = job->problems.items[i].path;
        for (size_t w = 0; w < job->worlds.count; w++) {
            const char *folder = job->worlds.items[w]->folder;
            size_t length = strlen(folder);
            if (strncmp(path, folder, length) == 0 && strchr("/", path[length]))
                return true;
        }
    }
    return false;
}

const char *doubt_about_records(const struct job *job)
{
    for (size_t i = 0; i < COUNT_OF(DOUBTS); i++) {
        const char *ranks = ranks_where(job, DOUBTS[i].holds);
        if (ranks)
            return job_words(job, "%s%s%s", DOUBTS[i].before, ranks, DOUBTS[i].after);
    }
    return has_unused_file(job) ? "a fault may have been missed: not all of its files could be used"
                                : NULL;
}
