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

enum { RANKS_PER_HOST = 64, FIRST_PID = 4000, PAGE_BITS = 12 };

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
};

static bool wait_for_child(void)
{
    int status = 0;
    return wait(&status) > 0 && status == 0;
}

/* The recorder serves one rank in a process, so each rank is played in a child. */
static int play_rank(const struct order *order, int rank, struct state *state)
{
    madvise(state, sizeof *state, MADV_REMOVE);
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
    struct player player = { order->shape, rank, order->size, state, (uint64_t)rank << PAGE_BITS };
    if (fork() == 0) {
        play_calls(&player);
        play_watchdog(&player);
        _exit(0);
    }
    return wait_for_child() ? 0 : ECHILD;
}

/* As its keeper leaves it once the job has been killed. */
static int write_host(const struct order *order, int first, struct state *state)
{
    static struct writer writer;
    struct pack pack = { 0 };
    int error = 0;

    writer = (struct writer){ .file = -1 };
    for (int rank = first; !error && rank < first + RANKS_PER_HOST && rank < order->size; rank++) {
        error = play_rank(order, rank, state);
        if (!error && rank == first)
            error = folder_create(&writer.folder, order->directory, &state->header, true);
        error = error ? error : rank_log_write(&(struct rank_log){ 0 }, &writer.folder, state);
        pack_add(&pack, state)->flags |= STATE_SILENT;
    }
    error = error ? error : writer_copy(&writer, &pack, true);
    pack_free(&pack);
    return error;
}

static int write_share(const struct order *order, int first_host, int step)
{
    struct state *state =
        mmap(NULL, sizeof *state, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    int error = state == MAP_FAILED ? errno : file_make_directories(order->directory);
    for (int host = first_host; !error && host * RANKS_PER_HOST < order->size; host += step)
        error = write_host(order, host * RANKS_PER_HOST, state);
    if (error)
        fprintf(stderr, "generate: %s: %s\n", order->directory, strerror(error));
    return error != 0;
}

static bool write_job(const struct order *order)
{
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
    enum shape shape = 0;
    while (argc == 4 && shape < SHAPES && strcmp(argv[1], SHAPE_NAMES[shape]) != 0)
        shape++;
    long size = argc == 4 ? strtol(argv[2], NULL, 10) : 0;
    if (shape == SHAPES || size < 4 || size > JOB_RANKS_MAX) {
        fputs("usage: generate skip|cycle|wildcard RANKS DIR   (at least 4 ranks)\n", stderr);
        return 2;
    }
    return write_job(&(struct order){ shape, (int)size, argv[3] }) ? 0 : 1;
}
