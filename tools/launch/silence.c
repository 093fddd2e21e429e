#include "launch/supervisor.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/human.h"
#include "base/text.h"
#include "format/libraries.h"
#include "launch/launcher.h"
#include "launch/path.h"
#include "launch/processes.h"
#include "launch/program.h"
#include "options/off.h"

#define USE_EXEC "put `mpiwhy exec --` directly before the program"

enum { TRIAL_BYTES = 256 * 1024 }; /* about what one rank needs */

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
        has_mpi |= (library_role(line) & LIBRARIES_WITH_MPI) != 0;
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
    enum launcher_kind kind = plan->launcher.kind;
    size_t first = kind ? launcher_options_end(command, kind, plan->launcher.at + 1) : 0;
    if (first == command->count)
        return NULL;
    for (size_t at = first; at < command->count; at++) {
        *program = program_inspect(command->items[at]);
        if (program->kind == PROGRAM_UNRECORDABLE || program->kind == PROGRAM_LINKS_MPI)
            return command->items[at];
    }
    *program = program_inspect(command->items[first]);
    return command->items[first];
}

/* The pattern may name the program, a link to it, or the script that it runs. */
static bool is_excluded(const struct plan *plan, const struct sighting *sighting)
{
    const char *patterns = plan->options.exclude;
    bool is = *sighting->program && off_excludes(patterns, sighting->program);
    for (size_t at = 0; *patterns && !is && at < plan->command.count; at++) {
        const char *word = plan->command.items[at];
        is = off_excludes(patterns, word) ||
             off_excludes(patterns, path_resolved(path_of_program(word)));
    }
    return is;
}

/* Only a real write meets a full disk, a quota or a limit on file size. */
static int try_writing_in(const char *directory)
{
    char *path = lasting_printf("%s/.mpiwhy-XXXXXX", directory);
    int file = mkostemp(path, O_CLOEXEC);
    int error = errno;
    if (file >= 0) {
        unlink(path);
        signal(SIGXFSZ, SIG_IGN);
        error = posix_fallocate(file, 0, TRIAL_BYTES);
        if (close(file) != 0 && !error)
            error = errno;
    }
    return error;
}

/* Tries the directory or, if it is not there, its nearest ancestor. */
static bool explain_by_directory(const char *lead, const char *directory)
{
    char *path = lasting_printf("%s", directory);
    int error;
    while ((error = try_writing_in(path)) == ENOENT && strrchr(path, '/'))
        *strrchr(path, '/') = '\0';
    if (error == ENOSPC || error == EDQUOT)
        say("%s: %s is full (%s); make room, or choose another place with --dir", lead, directory,
            strerror(error));
    else if (error)
        say("%s: cannot write in %s: %s; choose another place with --dir", lead, directory,
            strerror(error));
    return error != 0;
}

static void advise_on_launcher(const struct plan *plan)
{
    if (plan->launcher.kind == LAUNCHER_UNKNOWN)
        say("%s is not a known launcher, so ranks on other hosts may not have got the "
            "preload; " USE_EXEC,
            text_basename(plan->command.items[0]));
}

static void explain(const struct plan *plan, const struct sighting *sighting, int status)
{
    struct program program;
    const char *name = find_program(plan, &program);
    if (!name) {
        say("no logs: the launcher was given no program that can be found and run on this host");
        return;
    }
    const char *directory = plan->options.dir;
    bool links_no_mpi = program.kind == PROGRAM_NO_MPI || program.kind == PROGRAM_SCRIPT;
    bool starts_mpi = *sighting->program || program.calls_init;
    const char *ended = status ? "failed" : "ended";
    if (!*sighting->program && program.obstacle)
        say("no logs: %s %s; %s", name, program.obstacle, program.remedy);
    else if (*sighting->program && !sighting->preloaded)
        say("no logs: the preload was not passed on to %s, so something before it drops "
            "LD_PRELOAD; " USE_EXEC,
            sighting->program);
    else if (explain_by_directory("no logs", directory))
        return;
    else if (starts_mpi && access(directory, F_OK) != 0)
        say("no logs: %s is missing: it was deleted, or %s %s before MPI_Init could make it%s",
            directory, *sighting->program ? sighting->program : name, ended,
            *sighting->program ? "" : ", or ran on hosts that do not share it with this one");
    else if (*sighting->program)
        say("no logs: %s had the preload, but left nothing in %s: it %s before MPI_Init, unless a "
            "line above says that it could not record",
            sighting->program, directory, ended);
    else if (links_no_mpi)
        say("no logs: %s made no MPI call that was seen: it links no MPI library; if it starts an "
            "MPI program that the preload was not passed on to, " USE_EXEC,
            name);
    else
        say("no logs: %s made no MPI call that was seen: it %s before MPI_Init%s, or it ran on "
            "hosts that do not share %s and %s with this one",
            name, ended, program.calls_init ? "" : " (which it never names)", preload_entry(),
            directory);
}

void silence_remark(const struct plan *plan, const struct sighting *sighting, double seconds)
{
    if (is_excluded(plan, sighting))
        return;
    if (*sighting->program && !sighting->preloaded)
        say("the job is not being watched: the preload was not passed on to %s", sighting->program);
    else
        say("no logs in %s after %s, so the job is not being watched yet: no rank has reached "
            "MPI_Init, or the ranks' hosts do not share that directory",
            plan->options.dir, human_duration(seconds).text);
}

void silence_explain(const struct plan *plan, const struct sighting *sighting, int status,
                     const char *unreadable)
{
    if ((unreadable || sighting->had_logs) && explain_by_directory("no logs", plan->options.dir))
        return;
    if (unreadable) {
        say("%s", unreadable);
    } else if (sighting->had_logs) {
        say("no logs: the job's folder in %s is missing: it was deleted or moved while the job ran",
            plan->options.dir);
    } else if (!is_excluded(plan, sighting)) {
        advise_on_launcher(plan);
        explain(plan, sighting, status);
    }
}

void silence_explain_part(const struct plan *plan, const struct job *job)
{
    JOB_FOR_EACH_RANK (rank, job) {
        if (rank->life == RANK_NO_STATE) {
            if (!explain_by_directory("records are missing", plan->options.dir))
                advise_on_launcher(plan);
            return;
        }
    }
}
