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
    bool links_logs;
};

static bool wait_for_child(void)
{
    int status = 0;
    return wait(&status) > 0 && status == 0;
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
    snprintf(state->header.host, sizeof state->header.host, "node%05d", rank / RANKS_PER_HOST);
    state_describe(state);
    uint64_t shift = hash_mix(0, (uint64_t)rank) % RANDOM_PAGES << PAGE_BITS;
    struct player player = { order->shape, rank, order->size, state, shift };
    if (fork() == 0) {
        play_calls(&player);
        play_watchdog(&player);
        _exit(0);
    }
    return wait_for_child() ? 0 : ECHILD;
}

static int write_log(const struct order *order, const struct folder *folder,
                     const struct state *state)
{
    int rank = state->header.rank, first = rank - rank % RANKS_PER_HOST;
    if (rank == first || !order->links_logs)
        return rank_log_write(&(struct rank_log){ 0 }, folder, state);
    char *written = xasprintf("%s/rank-%d.log", folder->path, first);
    char *name = xasprintf("%s/rank-%d.log", folder->path, rank);
    int error = link(written, name) == 0 ? 0 : errno;
    free(written);
    free(name);
    return error;
}

/* As its keeper leaves it once the job has been killed. */
static int write_host(const struct order *order, int first, struct state *states)
{
    static struct writer writer;
    struct pack pack = { 0 };
    int end = first + RANKS_PER_HOST < order->size ? first + RANKS_PER_HOST : order->size;
    int error = 0;

    /* All forks first: after each, every page that this process writes would fault. */
    for (int rank = first; !error && rank < end; rank++)
        error = play_rank(order, rank, &states[rank - first]);
    writer = (struct writer){ .file = -1 };
    for (int rank = first; !error && rank < end; rank++) {
        const struct state *state = &states[rank - first];
        if (rank == first)
            error = folder_create(&writer.folder, order->directory, &state->header, true);
        error = error ? error : write_log(order, &writer.folder, state);
        pack_add(&pack, state)->flags |= STATE_SILENT;
    }
    error = error ? error : writer_copy(&writer, &pack, true);
    pack_free(&pack);
    return error;
}

static int write_share(const struct order *order, int first_host, int step)
{
    struct state *states = mmap(NULL, RANKS_PER_HOST * sizeof *states, PROT_READ | PROT_WRITE,
                                MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    int error = states == MAP_FAILED ? errno : file_make_directories(order->directory);
    for (int host = first_host; !error && host * RANKS_PER_HOST < order->size; host += step)
        error = write_host(order, host * RANKS_PER_HOST, states);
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
    /* Where a rank has a record, only the name of its log is read, so a host needs just one. */
    bool links_logs = argc == 5 && strcmp(argv[4], "--link-logs") == 0;
    argc -= links_logs;
    enum shape shape = 0;
    while (argc == 4 && shape < SHAPES && strcmp(argv[1], SHAPE_NAMES[shape]) != 0)
        shape++;
    long size = argc == 4 ? strtol(argv[2], NULL, 10) : 0;
    if (shape == SHAPES || size < 4 || size > JOB_RANKS_MAX) {
        fputs("usage: generate skip|cycle|wildcard RANKS DIR [--link-logs]\n"
              "There are at least 4 ranks.\n",
              stderr);
        return 2;
    }
    return write_job(&(struct order){ shape, (int)size, argv[3], links_logs }) ? 0 : 1;
}
