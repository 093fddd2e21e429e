#include "launch/silence.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/human.h"
#include "base/text.h"
#include "launch/descendants.h"
#include "launch/preload.h"
#include "launch/program.h"
#include "launch/say.h"

#define USE_EXEC "put `mpiwhy exec --` directly before the program"

/* The loader maps a preload before all else, so one that is absent beside MPI will not come. */
static void sight(struct sighting *sighting, pid_t pid)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/maps", pid);
    FILE *maps = fopen(path, "re");
    if (!maps)
        return;
    bool has_mpi = false;
    bool preloaded = false;
    char *line = NULL;
    for (size_t size = 0; getline(&line, &size, maps) > 0;) {
        has_mpi |= is_mpi_library(line);
        preloaded |= text_starts_with(text_basename(line), PRELOAD_NAME);
    }
    free(line);
    fclose(maps);
    snprintf(path, sizeof path, "/proc/%d/exe", pid);
    if (has_mpi && readlink(path, sighting->program, sizeof sighting->program - 1) > 0)
        sighting->preloaded = preloaded;
}

void sighting_update(struct sighting *sighting, pid_t supervisor)
{
    if (*sighting->program)
        return;
    pid_list job = descendants_of(supervisor, getpid());
    for (size_t i = 0; i < job.count && !*sighting->program; i++)
        sight(sighting, job.items[i]);
    ARRAY_FREE(&job);
}

/* The program may stand behind others, such as `numactl` or `env`: the first that uses MPI or
 * cannot be recorded is taken for it. */
static const char *find_program(const struct plan *plan, struct program *program)
{
    const struct words *command = &plan->command;
    bool known = plan->launcher.kind != LAUNCHER_UNKNOWN;
    size_t first = known ? launcher_options_end(command, plan->launcher.at + 1) : 0;
    if (first == command->count)
        return NULL;
    for (size_t at = first; at < command->count; at = launcher_options_end(command, at + 1)) {
        *program = program_inspect(command->items[at]);
        if (program->kind > PROGRAM_SCRIPT && program->kind != PROGRAM_NO_MPI)
            return command->items[at];
        program_free(program);
    }
    *program = program_inspect(command->items[first]);
    return command->items[first];
}

/* The error from writing in the directory or, if it is not there, in its nearest ancestor. */
static int directory_error(const char *directory)
{
    char *path = xasprintf("%s/.", directory);
    int error;
    while ((error = access(path, W_OK) == 0 ? 0 : errno) == ENOENT && strrchr(path, '/') > path)
        *strrchr(path, '/') = '\0';
    free(path);
    return error;
}

static bool explain_by_obstacle(const struct program *program, const char *name)
{
    struct obstacle obstacle = program_obstacle(program, name);
    bool found = obstacle.reason != NULL;
    if (found)
        say("no logs: %s; %s", obstacle.reason, obstacle.remedy);
    obstacle_free(&obstacle);
    return found;
}

static void explain(const struct plan *plan, const struct sighting *sighting,
                    const struct program *program, const char *name, int status)
{
    const char *directory = plan->options.dir;
    int error = directory_error(directory);
    if (*sighting->program && !sighting->preloaded)
        say("no logs: the preload was not passed on to %s, so something before it drops "
            "LD_PRELOAD; " USE_EXEC,
            sighting->program);
    else if (error)
        say("no logs: cannot write in %s: %s; choose another place with --dir", directory,
            strerror(error));
    else if (*sighting->program)
        say("no logs: %s had the preload, but made no MPI call that starts a recording: it %s "
            "before MPI_Init, unless a line above says that it could not record",
            sighting->program, status ? "failed" : "ended");
    else if (program->kind == PROGRAM_NO_MPI || program->kind == PROGRAM_SCRIPT)
        say("no logs: %s made no MPI call that was seen: it links no MPI library; if it starts an "
            "MPI program that the preload was not passed on to, " USE_EXEC,
            name);
    else
        say("no logs: %s made no MPI call that was seen: it %s before MPI_Init%s, or it ran on "
            "hosts that do not share %s and %s with this one",
            name, status ? "failed" : "ended", program->calls_init ? "" : " (which it never names)",
            preload_entry(), directory);
}

void silence_remark(const struct plan *plan, const struct sighting *sighting, double seconds)
{
    if (*sighting->program && !sighting->preloaded)
        say("the job is not being watched: the preload was not passed on to %s", sighting->program);
    else
        say("no logs in %s after %s, so the job is not being watched yet: no rank has reached "
            "MPI_Init, or the ranks' hosts do not share that directory",
            plan->options.dir, human_duration(seconds).text);
}

void silence_explain(const struct plan *plan, const struct sighting *sighting, int status)
{
    struct program program;
    const char *name = find_program(plan, &program);
    if (!name) {
        say("no logs: the launcher was given no program that can be found and run on this host");
        return;
    }
    if (*sighting->program || !explain_by_obstacle(&program, name))
        explain(plan, sighting, &program, name, status);
    program_free(&program);
}
