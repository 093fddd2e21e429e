#include "load/find/job_files.h"

#include "base/file.h"
#include "format/process.h"
#include "load/read/state_file.h"

#include <dirent.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    RECENT_SECONDS = 300, /* many copies, and more than an NFS client remembers a date */
    CLOCK_STEP_SECONDS = 60,
    FIELDS_TO_START_TIME = 20,
};

static double seconds_of(struct timespec time)
{
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void look_at_file(struct job_files *files, int folder, const char *name)
{
    struct stat status = { 0 };
    fstatat(folder, name, &status, 0);
    /* Devices are numbered anew on each host, and so are left out. */
    uint64_t stamp = hash_mix(hash_text(status.st_ino, name), (uint64_t)status.st_size);
    stamp = hash_bytes(stamp, &status.st_mtim, sizeof status.st_mtim);
    files->stamp += hash_bytes(stamp, &status.st_ctim, sizeof status.st_ctim);
    files->changed = fmax(files->changed, seconds_of(status.st_mtim));
}

static void look_at_folder(struct job_files *files, const char *path)
{
    DIR *folder = opendir(path);
    if (!folder)
        return;
    for (const struct dirent *entry = NULL; (entry = readdir(folder));)
        if (rank_file_name_parse(entry->d_name, &(struct rank_file_name){ 0 }) ||
            rank_file_name_is_compressed(entry->d_name))
            look_at_file(files, dirfd(folder), entry->d_name);
    closedir(folder);
}

struct job_files job_files_look(const struct catalog_world *root)
{
    struct job_files files = { root->key, 0 };
    for (size_t w = 0; w < root->family.count; w++) {
        const struct catalog_world *world = root->family.items[w];
        for (size_t i = 0; i < world->parts.count; i++) {
            const struct catalog_part *part = &world->parts.items[i];
            if (part->is_folder)
                look_at_folder(&files, part->path);
            else
                look_at_file(&files, AT_FDCWD, part->path);
        }
    }
    return files;
}

/* In seconds since 1970; 0 if /proc does not tell. */
static double process_started(pid_t pid)
{
    char path[32], line[1024] = "";
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    FILE *status = fopen(path, "re");
    const char *field = status && fgets(line, sizeof line, status) ? strrchr(line, ')') : NULL;
    if (status)
        fclose(status);
    for (int i = 0; field && i < FIELDS_TO_START_TIME; i++)
        field = strchr(field + 1, ' ');

    struct timespec now = { 0 }, up = { 0 };
    clock_gettime(CLOCK_REALTIME, &now);
    clock_gettime(CLOCK_BOOTTIME, &up);
    double booted = seconds_of(now) - seconds_of(up);
    return field ? booted + strtod(field, NULL) / (double)sysconf(_SC_CLK_TCK) : 0;
}

static bool is_of_this_host(const struct origin *rank)
{
    char host[STATE_NAME] = "";
    return gethostname(host, sizeof host - 1) == 0 && strcmp(host, rank->host) == 0;
}

/* A process that started after the rank has only been given its number. */
static bool process_is_rank(const struct origin *rank)
{
    return rank->pid > 0 && process_state(rank->pid) != PROCESS_GONE &&
           process_started(rank->pid) < (double)rank->started_ms / 1000 + CLOCK_STEP_SECONDS;
}

/* Only once its ranks are gone does a keeper write a file with one copy of each. */
static bool is_last_copy(const struct state_file *file)
{
    const struct state_header *header = &file->state->header;
    return header->copied_ms && !header->lock && file->host.records.count == header->host_ranks;
}

static enum files_life life_of_rank(struct state_file *file, const struct rank_input *rank,
                                    bool *mapped)
{
    const struct state *state = file->state;
    struct stat status;
    if (rank->state.path && state_file_open(file, &rank->state, rank->number)) {
        if (is_last_copy(file))
            return FILES_ENDED;
        *mapped |= !(state->header.flags & STATE_COPY);
        enum file_lock lock = file_lock_test(file->host.input.descriptor, state->header.lock);
        bool is_here = is_of_this_host(&file->origin);
        if (lock == FILE_LOCK_HELD || (is_here && process_is_rank(&file->origin)))
            return FILES_IN_USE;
        if (lock == FILE_LOCK_RELEASED || is_here ||
            (state_file_pulse(file).ended && !(state->end.flags & STATE_END_NOT_EXITED)))
            return FILES_ENDED;
    }
    bool is_old = stat(rank->state.path ? rank->state.path : rank->log.path, &status) == 0 &&
                  time(NULL) - status.st_mtime > RECENT_SECONDS;
    return is_old ? FILES_UNHEARD : FILES_RECENT;
}

enum files_life job_files_life(const struct job_input *input, bool *mapped)
{
    struct state_file *file = state_file_create();
    enum files_life most = FILES_ENDED;
    struct map ended = { 0 };
    for (size_t w = 0; w < input->worlds.count; w++) {
        const struct world_input *world = &input->worlds.items[w];
        for (size_t i = 0; i < world->ranks.count && most != FILES_IN_USE; i++) {
            const struct rank_input *rank = &world->ranks.items[i];
            if (map_get(&ended, (uintptr_t)rank->state.path))
                continue;
            enum files_life life = life_of_rank(file, rank, mapped);
            most = life > most ? life : most;
            if (life == FILES_ENDED && is_last_copy(file))
                map_put(&ended, (uintptr_t)rank->state.path, file);
        }
    }
    map_free(&ended);
    state_file_destroy(file);
    return most;
}
