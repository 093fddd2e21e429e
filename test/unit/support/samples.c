#include "support/samples.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>

enum { PAIR = 20, WINDOW = 30, FILE_ID = 40, BRIDGE = 50 };

static struct state_call call_at(struct builder *b, uint16_t call, int peer, int tag)
{
    uint64_t site = builder_site(b, "main", "main.c", call);
    return (struct state_call){ .call = call, .peer = peer, .tag = tag, .site = site, .bytes = 8 };
}

static struct state_call call_on(struct builder *b, uint16_t id, uint64_t team)
{
    struct state_call call = call_at(b, id, PEER_NONE, 0);
    call.team = team;
    return call;
}

static void join(struct builder *b, int rank, uint64_t id, enum state_team_kind kind)
{
    struct state_team team = { .id = id, .kind = kind, .rank = rank, .size = SAMPLE_RANKS };
    team.parent = BUILDER_WORLD;
    strcpy(team.name, "out.dat");
    builder_team(b, rank, team);
}

static void skip_collective(struct builder *b, int rank)
{
    builder_enter(b, rank, call_on(b, rank == 1 ? CALL_Barrier : CALL_Allreduce, 0));
}

static void wait_for_wrong_tags(struct builder *b, int rank)
{
    struct state_request_entry *requests[] = {
        builder_call(b, rank, call_at(b, CALL_Irecv, (rank + 1) % SAMPLE_RANKS, 7)),
        builder_call(b, rank, call_at(b, CALL_Recv_init, PEER_ANY, TAG_ANY)),
        builder_call(b, rank, call_on(b, CALL_Ibarrier, 0)),
    };
    builder_call(b, rank, call_at(b, CALL_Send, (rank + SAMPLE_RANKS - 1) % SAMPLE_RANKS, 8));
    builder_wait(b, rank, call_on(b, rank % 2 ? CALL_Waitany : CALL_Waitall, 0), requests,
                 rank % 2 ? 2 : 3);
}

static void poll_in_threads(struct builder *b, int rank)
{
    struct state_call poll = call_at(b, CALL_Iprobe, PEER_ANY, 1);
    struct state_call both = call_at(b, CALL_Sendrecv, 0, 1);
    poll.flags = STATE_CALL_FRUITLESS;
    both.receive.peer = 1;
    builder_state(b, rank)->summary.thread_level = STATE_MULTIPLE;
    builder_call(b, rank, poll);
    builder_thread(b, 1);
    builder_enter(b, rank, both);
    builder_thread(b, 0);
    builder_alive(b, rank, false);
}

static void lock_windows(struct builder *b, int rank)
{
    struct state *state = builder_state(b, rank);
    join(b, rank, WINDOW, STATE_TEAM_WINDOW);
    state->epochs[STATE_COUNT(state, epochs)++] =
        (struct state_epoch){ .window = WINDOW, .peer = rank, .lock = STATE_LOCK_EXCLUSIVE };
    state->epochs[STATE_COUNT(state, epochs)++] =
        (struct state_epoch){ .window = WINDOW, .posts = 1 };
    struct state_call call = call_on(b, rank == 1 ? CALL_Win_wait : CALL_Win_lock, WINDOW);
    call.peer = (rank + 2) % SAMPLE_RANKS;
    builder_enter(b, rank, call);
}

static void crash(struct builder *b, int rank)
{
    struct state_end *end = &builder_state(b, rank)->end;
    builder_enter(b, rank, call_at(b, CALL_Bcast, 1, 1));
    end->how = rank == 1 ? STATE_END_FAULT : STATE_END_SIGNAL;
    end->fault.signal = SIGSEGV;
    end->request = (struct state_request){ SIGTERM, STATE_SENDER_PARENT, 2000 };
    end->ended_ns = end->alive_ns = rank == 1 ? 1000 : 2000;
    end->memory = (struct state_memory){ .cgroup_limit = 100, .peak = 99, .sample_count = 3 };
    builder_log(b, rank, "fault signal=11 stack=0x%" PRIx64, call_on(b, CALL_Bcast, 0).site);
}

static void write_overlapping(struct builder *b, int rank)
{
    struct state *state = builder_state(b, rank);
    join(b, rank, FILE_ID, STATE_TEAM_FILE);
    STATE_COUNT(state, files) = STATE_COUNT(state, extents) = 1;
    state->files[0] = (struct state_io_file){
        .serial = 1, .flags = STATE_IO_CLOSED, .id = FILE_ID, .members = SAMPLE_RANKS
    };
    state->files[0].written = 300;
    strcpy(state->files[0].path, "/out.dat");
    state->extents[0] = (struct state_io_extent){
        .serial = 1, .first = 80 * rank, .length = 100, .stride = 1000, .repeat = 3
    };
    builder_log(b, rank,
                "io-fault check=count call=MPI_File_write file=/out.dat op=write asked=8 done=4 "
                "first=4 end=8 file-id=0x%x",
                FILE_ID);
    builder_finalize(b, rank);
}

static void wait_on_finished(struct builder *b, int rank)
{
    if (rank == 1)
        builder_finalize(b, rank);
    else if (rank != 2)
        builder_enter(b, rank, call_at(b, rank ? CALL_Ssend : CALL_Recv, rank ? 2 : 1, 0));
}

static void wait_on_child(struct builder *b, int rank)
{
    struct state_team end = { .id = BRIDGE, .size = 1, .remote_size = 1 };
    end.flags = STATE_TEAM_INTER | STATE_TEAM_FOREIGN;
    end.made_by = CALL_Comm_spawn;
    if (rank != 0)
        return;
    struct state_call receive = call_at(b, CALL_Recv, peer_foreign(0), 0);
    receive.team = builder_team(b, 0, end)->id;
    builder_enter(b, 0, receive);

    int child = builder_spawn(b, 0, 1, 0);
    end.id++;
    end.made_by = 0;
    end.flags |= STATE_TEAM_PARENT | STATE_TEAM_SIDE_B | STATE_TEAM_UNJOINED;
    receive.team = builder_team(b, child, end)->id;
    builder_enter(b, child, receive);
}

static void begin(struct builder *b, int rank)
{
    uint64_t frames[] = { builder_site(b, "MPI_Wait", NULL, 0), call_on(b, CALL_Wait, 0).site };
    builder_stack(b, rank, frames, COUNT_OF(frames));
    builder_call(b, rank, call_at(b, CALL_Bcast, 0, 0));
    if (rank >= 2)
        return;
    builder_team(b, rank, (struct state_team){ .id = PAIR, .rank = rank, .size = 2 });
    builder_call(b, rank, call_on(b, CALL_Barrier, PAIR));
    builder_call(b, rank, call_at(b, rank ? CALL_Recv : CALL_Send, !rank, 3));
}

struct builder *sample_build(size_t which)
{
    static void (*const endings[SAMPLES])(struct builder *, int) = {
        skip_collective, wait_for_wrong_tags, poll_in_threads,  lock_windows,
        crash,           write_overlapping,   wait_on_finished, wait_on_child,
    };
    struct builder *b = builder_create(SAMPLE_RANKS);
    for (int rank = 0; rank < SAMPLE_RANKS; rank++) {
        begin(b, rank);
        endings[which](b, rank);
    }
    return b;
}
