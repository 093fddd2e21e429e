#include "generate.h"

#include "base/map.h"
#include "base/parallel.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { RANKS_PER_HOST = 64, FIRST_PID = 4000, PAGE_BITS = 12 };

static const char *const SHAPE_NAMES[SHAPES] = { "skip", "cycle", "wildcard" };
static const int64_t STARTED_MS = INT64_C(1767225600000);

__attribute__((noinline)) uint64_t player_here(const struct player *player)
{
    return (uintptr_t)__builtin_return_address(0) - 1 + player->shift;
}

static int write_rank(enum shape shape, int rank, int size, const char *directory)
{
    static struct state state;
    static struct store_files files;
    struct identity identity = {
        .job = "generated",
        .job_given = true,
        .world = hash_mix(shape, (uint64_t)size),
        .rank = rank,
        .size = size,
        .launcher = "slurm",
        .pid = FIRST_PID + rank % RANKS_PER_HOST,
    };
    snprintf(identity.host, sizeof identity.host, "node%05d", rank / RANKS_PER_HOST);
    int error = store_files_create(&files, directory, &identity,
                                   (struct event_time){ .wall_ms = STARTED_MS + rank % 1000 });
    if (error)
        return error;
    store_files_describe(&files, &state);
    struct player player = { shape, rank, size, &state, .shift = (uint64_t)rank << PAGE_BITS };
    error = play_watchdog(&player, play_calls(&player), &files);
    return error ? error : store_files_write_state(&files, &state);
}

static bool reap(void)
{
    int status = 0;
    if (wait(&status) < 0 || status == 0)
        return true;
    fprintf(stderr, "generate: a rank failed: %s\n",
            WIFEXITED(status) ? strerror(WEXITSTATUS(status)) : strsignal(WTERMSIG(status)));
    return false;
}

/* The recorder serves one rank in a process. */
static bool write_ranks(enum shape shape, int size, const char *directory)
{
    size_t most = parallel_workers((size_t)size);
    size_t running = 0;
    bool good = true;
    for (int rank = 0; good && rank < size; rank++) {
        pid_t child = fork();
        if (child == 0)
            _exit(write_rank(shape, rank, size, directory));
        if (child < 0) {
            perror("generate: fork");
            good = false;
        } else if (++running == most) {
            good = reap();
            running--;
        }
    }
    while (running--)
        good &= reap();
    return good;
}

int main(int argc, char **argv)
{
    enum shape shape = 0;
    while (argc == 4 && shape < SHAPES && strcmp(argv[1], SHAPE_NAMES[shape]) != 0)
        shape++;
    long size = argc == 4 ? strtol(argv[2], NULL, 10) : 0;
    if (shape == SHAPES || size < 4 || size > INT32_MAX) {
        fputs("usage: generate skip|cycle|wildcard RANKS DIR   (at least 4 ranks)\n", stderr);
        return 2;
    }
    return write_ranks(shape, (int)size, argv[3]) ? 0 : 1;
}
