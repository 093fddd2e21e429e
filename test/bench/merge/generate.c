#include "generate.h"

#include "base/map.h"
#include "base/parallel.h"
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

/* The recorder serves one rank in a process, so each rank's calls are made in a child. */
static int write_rank(const struct order *order, int rank, struct state *state)
{
    static struct store_files files;
    struct identity identity = {
        .job = "generated",
        .job_given = true,
        .world = hash_mix(order->shape, (uint64_t)order->size),
        .rank = rank,
        .size = order->size,
        .launcher = "slurm",
        .pid = FIRST_PID + rank % RANKS_PER_HOST,
    };
    snprintf(identity.host, sizeof identity.host, "node%05d", rank / RANKS_PER_HOST);
    int error = store_files_create(&files, order->directory, &identity,
                                   (struct event_time){ .wall_ms = STARTED_MS + rank % 1000 });
    if (error)
        return error;
    memset(state, 0, sizeof *state);
    store_files_describe(&files, state);
    struct player player = { order->shape, rank, order->size, state, (uint64_t)rank << PAGE_BITS };
    if (fork() == 0) {
        play_calls(&player);
        _exit(0);
    }
    if (!wait_for_child())
        return ECHILD;
    error = play_watchdog(&player, &files);
    return error ? error : store_files_write_state(&files, state);
}

static int write_share(const struct order *order, int first, int step)
{
    struct state *state =
        mmap(NULL, sizeof *state, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    int error = state == MAP_FAILED ? errno : 0;
    for (int rank = first; !error && rank < order->size; rank += step)
        error = write_rank(order, rank, state);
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
