#include "generate.h"

#include "base/file.h"
#include "base/map.h"
#include "base/parallel.h"
#include "keeper/folder.h"
#include "keeper/writer.h"
#include "model/job.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { RANKS_PER_HOST = 128, FIRST_PID = 4000, PAGE_BITS = 12, RANDOM_PAGES = 1 << 24 };

static const char *const SHAPE_NAMES[SHAPES] = { "skip", "cycle", "wildcard" };
static const int64_t STARTED_MS = INT64_C(1767225600000);

__attribute__((noinline)) uint64_t player_here(const struct player *player)
{
    return (uintptr_t)__builtin_return_address(0) - 1 + player->shift;
}

struct order {
    enum shape shape;
    int size;
    const char *directory;
    /* Playing and packing a rank takes over a millisecond. With this, a host with no rank at fault
     * gets the copies of an earlier one, renumbered, and its logs are links to one log. */
    bool repeats_hosts;
};

static bool wait_for_child(void)
{
    int status = 0;
    return wait(&status) > 0 && status == 0;
}

static void name_host(struct state_header *header)
{
    snprintf(header->host, sizeof header->host, "node%05d", header->rank / RANKS_PER_HOST);
}

/* The recorder serves one rank in a process, so each rank is played in a child. */
static int play_rank(const struct order *order, int rank, struct state *state)
{
    for (size_t i = 0; i < STATE_SECTIONS; i++)
        memset((char *)state + STATE_LAYOUT[i].empty.offset, 0,
               (size_t)state->directory[i].count * STATE_LAYOUT[i].empty.entry_bytes);
    state->header = (struct state_header){
        .job = "generated",
        .world = hash_mix(order->shape, (uint64_t)order->size),
        .rank = rank,
        .size = order->size,
        .launcher = "slurm",
        .pid = FIRST_PID + rank % RANKS_PER_HOST,
        .started_ms = STARTED_MS + rank % 1000,
    };
    name_host(&state->header);
    state_describe(state);
    uint64_t shift = hash_mix(0, (uint64_t)rank) % RANDOM_PAGES << PAGE_BITS;
    struct player player = { order->shape, rank, order->size, state, shift, !order->repeats_hosts };
    if (fork() == 0) {
        play_calls(&player);
        play_watchdog(&player);
        _exit(0);
    }
    return wait_for_child() ? 0 : ECHILD;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): `entry` is declared */
#define FOR_EACH_ENTRY(entry, header, member)                                                      \
    for (__typeof__(&((struct state *)0)->member[0])                                               \
             entry = section_of(header, SECTION_##member),                                         \
             end = entry + count_of(header, SECTION_##member);                                     \
         entry < end; entry++)
/* NOLINTEND(bugprone-macro-parentheses) */

static void *section_of(struct state_header *header, enum state_section_index section)
{
    return (char *)header + ((struct state *)header)->directory[section].offset;
}

static size_t count_of(struct state_header *header, enum state_section_index section)
{
    return ((struct state *)header)->directory[section].count;
}

/* In the small sections of a copy. What is deflated is history, and keeps its peers. */
static void renumber(struct state_header *header, int distance)
{
    header->rank += distance;
    name_host(header);
    ((struct state_summary *)section_of(header, SECTION_summary))->mpi_rank = header->rank;
    ((struct state_end *)section_of(header, SECTION_end))->clock = hash_text(0, header->host);
    FOR_EACH_ENTRY(team, header, teams)
    if (team->flags & STATE_TEAM_SELF)
        team->id = hash_mix(0, (uint64_t)header->rank);
    else
        team->rank = header->rank;
    FOR_EACH_ENTRY(peer, header, peers)
    peer->peer = (peer->peer + distance) % header->size;
    FOR_EACH_ENTRY(call, header, current_calls)
    call->peer = call->peer < 0 ? call->peer : (call->peer + distance) % header->size;
}

static int play_host(const struct order *order, int first, int count, struct state *states,
                     struct pack *pack)
{
    int error = 0;

    /* All forks first: after each, every page that this process writes would fault. */
    for (int i = 0; !error && i < count; i++)
        error = play_rank(order, first + i, &states[i]);
    pack_free(pack);
    for (int i = 0; !error && i < count; i++)
        pack_add(pack, &states[i])->flags |= STATE_SILENT;
    return error;
}

/* Where a rank has a record, only the name of its log is read. */
static int link_log(const struct folder *folder, int written_rank, int rank)
{
    char *written = xasprintf("%s/rank-%d.log", folder->path, written_rank);
    char *name = xasprintf("%s/rank-%d.log", folder->path, rank);
    int error = link(written, name) == 0 ? 0 : errno;
    free(written);
    free(name);
    return error;
}

static struct state_header *copy_of(struct pack *pack, int index)
{
    return (void *)(pack->bytes.items + pack->starts.items[index]);
}

static bool has_fault(const struct order *order, int first)
{
    return first / RANKS_PER_HOST == order->size / 3 / RANKS_PER_HOST;
}

/* As its keeper leaves it once the job has been killed. `pack` and `states` are the last host's. */
static int write_host(const struct order *order, int first, struct state *states, struct pack *pack)
{
    struct writer writer = { .file = -1 };
    int count = order->size - first < RANKS_PER_HOST ? order->size - first : RANKS_PER_HOST;
    int previous = pack->starts.count ? copy_of(pack, 0)->rank : -1, error = 0;

    if (!order->repeats_hosts || previous < 0 || count < RANKS_PER_HOST ||
        has_fault(order, first) || has_fault(order, previous))
        error = play_host(order, first, count, states, pack);
    else
        for (int i = 0; i < count; i++)
            renumber(copy_of(pack, i), first - previous);
    if (error)
        return error;
    states[0].header.rank = first;
    error = folder_create(&writer.folder, order->directory, copy_of(pack, 0), true);
    for (int i = 0; !error && i < count; i++)
        error = i && order->repeats_hosts
                    ? link_log(&writer.folder, first, first + i)
                    : rank_log_write(&(struct rank_log){ 0 }, &writer.folder, &states[i]);
    return error ? error : writer_copy(&writer, pack, true);
}

static int write_share(const struct order *order, int first_host, int step)
{
    struct state *states = mmap(NULL, RANKS_PER_HOST * sizeof *states, PROT_READ | PROT_WRITE,
                                MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    int error = states == MAP_FAILED ? errno : file_make_directories(order->directory);
    struct pack pack = { 0 };
    for (int host = first_host; !error && host * RANKS_PER_HOST < order->size; host += step)
        error = write_host(order, host * RANKS_PER_HOST, states, &pack);
    if (error)
        fprintf(stderr, "generate: %s: %s\n", order->directory, strerror(error));
    return error != 0;
}

static bool write_job(const struct order *order)
{
    play_prepare();
    int workers = (int)parallel_workers((size_t)order->size);
    for (int worker = 0; worker < workers; worker++)
        if (fork() == 0)
            _exit(write_share(order, worker, workers));
    bool good = true;
    for (int worker = 0; worker < workers; worker++)
        good &= wait_for_child();
    return good;
}

int main(int argc, char **argv)
{
    bool repeats_hosts = argc == 5 && strcmp(argv[4], "--repeat-hosts") == 0;
    argc -= repeats_hosts;
    enum shape shape = 0;
    while (argc == 4 && shape < SHAPES && strcmp(argv[1], SHAPE_NAMES[shape]) != 0)
        shape++;
    long size = argc == 4 ? strtol(argv[2], NULL, 10) : 0;
    if (shape == SHAPES || size < 4 || size > JOB_RANKS_MAX) {
        fputs("usage: generate skip|cycle|wildcard RANKS DIR [--repeat-hosts]\n"
              "There are at least 4 ranks.\n",
              stderr);
        return 2;
    }
    return write_job(&(struct order){ shape, (int)size, argv[3], repeats_hosts }) ? 0 : 1;
}
