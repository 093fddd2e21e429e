#include "keeper/keeper.h"

#include "base/clock.h"
#include "base/map.h"
#include "format/process.h"

#include <string.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <unistd.h>

/* As long as a reader watches a mapped heartbeat. The rounds allow for our own suspension. */
static const double SILENT_SECONDS = 1.0;
enum { SILENT_ROUNDS = 8 };

/* To give back its memory may take a large process this long. */
enum { DYING_SECONDS = 60 };

bool kept_rank_receive(struct kept_rank *rank, int connection)
{
    struct ucred sender;
    socklen_t length = sizeof sender;
    struct shmid_ds status;
    int id;

    setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){ .tv_sec = 10 },
               sizeof(struct timeval));
    if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &sender, &length) != 0 ||
        sender.uid != geteuid() || recv(connection, &id, sizeof id, 0) != sizeof id ||
        shmctl(id, IPC_STAT, &status) != 0 || status.shm_segsz != sizeof(struct link_segment))
        return false;
    struct link_segment *segment = shmat(id, NULL, 0);
    if ((intptr_t)segment == -1)
        return false;
    *rank = (struct kept_rank){
        .link = &segment->link,
        .in_memory = &segment->state,
        .pid = sender.pid,
        .number = segment->state.header.rank,
        .has_news = true,
        .heartbeat_at = clock_seconds(),
    };
    return true;
}

void kept_rank_reply(int connection, struct link_reply reply, int file)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof file)] = { 0 };
    struct iovec part = { &reply, sizeof reply };
    struct msghdr message = { .msg_iov = &part, .msg_iovlen = 1 };

    if (file >= 0) {
        struct cmsghdr *rights = message.msg_control = control;

        message.msg_controllen = sizeof control;
        rights->cmsg_len = CMSG_LEN(sizeof file);
        rights->cmsg_level = SOL_SOCKET;
        rights->cmsg_type = SCM_RIGHTS;
        memcpy(CMSG_DATA(rights), &file, sizeof file);
    }
    sendmsg(connection, &message, MSG_NOSIGNAL);
}

struct state *kept_rank_record(const struct kept_rank *rank)
{
    struct state *record =
        rank->in_file && !rank->link->stays_in_memory ? rank->in_file : rank->in_memory;
    bool is_whole = memcmp(record->header.magic, STATE_MAGIC, sizeof record->header.magic) == 0;

    return is_whole && !rank->link->has_lost_record ? record : NULL;
}

static uint64_t news_of(const struct kept_rank *rank, const struct state *record)
{
    const struct state_end *end = &record->end;
    /* A rank that has finalized has nothing more to say by falling silent. */
    const uint64_t parts[] = {
        rank->is_silent && end->how != STATE_END_FINALIZED,
        record->header.world + (uint64_t)record->header.rank,
        record->summary.stage == STATE_INITIALIZING,
        record->watch.flags & (STATE_WATCH_QUIET | STATE_WATCH_STALLED | STATE_WATCH_LOOKED),
        record->watch.look_tick,
        record->events.reports,
        end->how,
        end->how ? 0 : rank->asked, /* it foresees a kill */
        end->flags,
        end->ended_ns,
        end->request.at_ns,
        record->summary.oom_kills_at_end,
        end->how ? state_count(record, SECTION_extents) : 0, /* stdio flushes after the exit */
    };
    return hash_bytes(0, parts, sizeof parts);
}

/* The rank has read the same count within its last second. */
static void count_last_kills(const struct link *link, struct state *record)
{
    int seen = record->end.memory.oom_kills, now = oom_kills_read(link->kill_counter);

    if (seen >= 0 && now > seen)
        record->summary.oom_kills_at_end = (uint64_t)(now - seen);
}

void kept_rank_observe(struct kept_rank *rank)
{
    /* First, since an answer covers all that was recorded before the question. */
    rank->asked = atomic_load(&rank->link->asked);
    struct state *record = kept_rank_record(rank);
    uint64_t heartbeat = record ? record->watch.heartbeat : rank->heartbeat;
    double now = clock_seconds();

    if (heartbeat != rank->heartbeat) {
        rank->heartbeat = heartbeat;
        rank->heartbeat_at = now;
        rank->rounds_without_heartbeat = 0;
    } else if (!rank->is_gone) {
        rank->rounds_without_heartbeat++;
        rank->is_gone = process_state(rank->pid) == PROCESS_GONE;
        if (rank->is_gone && record && !record->end.how && now - rank->heartbeat_at < DYING_SECONDS)
            count_last_kills(rank->link, record);
    }
    rank->is_silent = rank->is_gone || (rank->rounds_without_heartbeat >= SILENT_ROUNDS &&
                                        now - rank->heartbeat_at >= SILENT_SECONDS);
    uint64_t news = record ? news_of(rank, record) : 0;
    rank->has_news |= news != rank->news;
    rank->news = news;
}

bool kept_rank_is_over(const struct kept_rank *rank)
{
    const struct state *record = kept_rank_record(rank);
    return rank->is_gone ||
           (record && record->summary.stage == STATE_FINALIZED &&
            record->end.how != STATE_END_NONE && !(record->end.flags & STATE_END_NOT_EXITED));
}

void kept_ranks_show_life(const kept_ranks *ranks)
{
    int64_t now_ms = (int64_t)(clock_seconds() * 1000);

    FOR_EACH_KEPT (rank, ranks)
        atomic_store(&rank->link->alive_ms, now_ms);
}

void kept_ranks_pack(const kept_ranks *ranks, const char *job, struct pack *pack)
{
    FOR_EACH_KEPT (rank, ranks) {
        const struct state *record = kept_rank_record(rank);
        if (!record)
            continue;
        struct state_header *header = pack_add(pack, record);

        header->flags |= rank->is_silent ? STATE_SILENT : 0;
        if (*job)
            memcpy(header->job, job, sizeof header->job);
        kept_ranks_show_life(ranks);
    }
}

/* A rank prints when its wait for us ends, and at its watchdog's every tick. */
static int readiness(const struct kept_rank *rank)
{
    bool is_waiting =
        atomic_load(&rank->link->asked) != atomic_load(&rank->link->served) || rank->held_at;
    return rank->is_gone ? 0 : is_waiting ? 4 : kept_rank_is_over(rank) ? 1 : 3 - rank->is_silent;
}

void kept_ranks_tell(const kept_ranks *ranks, const char *text)
{
    const struct kept_rank *speaker = ranks->items;

    FOR_EACH_KEPT (rank, ranks)
        speaker = readiness(rank) > readiness(speaker) ? rank : speaker;
    struct link *link = speaker->link;
    size_t used = atomic_load(&link->message_bytes) % (LINK_MESSAGES + 1);
    size_t length = strnlen(text, LINK_MESSAGES - used);

    memcpy(link->messages + used, text, length);
    atomic_store(&link->message_bytes, (unsigned)(used + length));
}
