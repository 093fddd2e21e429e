#include "site/clean.h"

#include "base/text.h"
#include "load/read/host_file.h"
#include "load/read/log_file.h"
#include "site/jobs/list.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* A job that was suspended on another host can look just like one that was killed there. */
enum { UNHEARD_SECONDS = 7 * 24 * 3600, BLOCK_BYTES = 512 };

enum fate { GOES, IS_RUNNING, IS_RECENT, HAS_FAILED, MAY_BE_SUSPENDED, IS_NOT_OURS, FATES };

struct cleaning {
    struct clean_request request;
    FILE *out;
    size_t fates[FATES];
    uint64_t bytes;
    size_t removed; /* files of the present job */
    bool has_failed;
};

static bool is_of_world(const char *path, bool is_state, const struct catalog_world *world)
{
    struct input input = { .path = path };
    struct complaint complaint = { "" };
    struct host_file host = { 0 };
    struct log_file log = { 0 };
    bool is_ours = is_state ? host_file_open(&host, &input, &complaint)
                            : log_file_open(&log, &input, 2 * (size_t)EVENT_LINE_MAX, &complaint);
    is_ours = is_ours && (is_state ? host.origin : log.origin).world == world->origin.world;
    host_file_free(&host);
    ARRAY_FREE(&log.text);
    return is_ours;
}

/* It has one of our names, and what is in it says so too. A keeper's own files are hidden: a copy
 * that it was killed in writing, and empty ones by which hosts agree on who speaks. */
static bool is_our_file(const char *folder, const char *name, const struct stat *status,
                        const struct catalog_world *world)
{
    struct rank_file_name parsed;
    bool has_our_name = rank_file_name_parse(name + text_starts_with(name, ".host-"), &parsed);
    if (!S_ISREG(status->st_mode))
        return false;
    if (status->st_size == 0)
        return has_our_name || text_starts_with(name, ".said-");
    char *path = xasprintf("%s/%s", folder, name);
    bool is_ours = has_our_name && is_of_world(path, parsed.is_state, world);
    free(path);
    return is_ours;
}

static void fail(struct cleaning *cleaning, const char *path)
{
    say("cannot delete the logs in %s: %s", path, strerror(errno));
    cleaning->has_failed = true;
}

/* Returns how many entries stay, or -1 after a failure. */
static long remove_files(struct cleaning *cleaning, DIR *folder, const char *path,
                         const struct catalog_world *world)
{
    long others = 0;
    for (const struct dirent *entry = NULL; (entry = readdir(folder));) {
        const char *name = entry->d_name;
        struct stat status;
        if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0 ||
            fstatat(dirfd(folder), name, &status, AT_SYMLINK_NOFOLLOW) != 0)
            continue;
        if (!is_our_file(path, name, &status, world)) {
            others++;
        } else if (cleaning->request.dry_run || unlinkat(dirfd(folder), name, 0) == 0) {
            cleaning->bytes += (uint64_t)status.st_blocks * BLOCK_BYTES;
            cleaning->removed++;
        } else if (errno != ENOENT) {
            fail(cleaning, path);
            return -1;
        }
    }
    return others;
}

/* A site's tree has a folder for each day or job. Today's may be wanted again at any moment. */
static bool is_named_after(const char *name, const struct summary *job)
{
    int length = 0;
    sscanf(name, "%*4[0-9]-%*2[0-9]-%*2[0-9]%n", &length);
    if (length && !name[length])
        return strcmp(name, words_date(time(NULL), "%Y-%m-%d").text) < 0;
    return strcmp(name, job->id) == 0 || (job->batch_id && strcmp(name, job->batch_id) == 0);
}

/* Removes the empty folder, and those above it that were made for it. It goes by descriptors, since
 * the owner of a folder on the way could replace that by a link. */
static void remove_folders(int folder, const char *path, int depth, const struct summary *job)
{
    char *names = xstrdup(path);
    int inner = dup(folder);
    for (bool is_removed = true; is_removed; depth--) {
        char *name = names + (text_basename(names) - names);
        int outer = openat(inner, "..", O_PATH | O_DIRECTORY | O_CLOEXEC);
        close(inner);
        inner = outer;
        is_removed = unlinkat(outer, name, AT_REMOVEDIR) == 0 && depth > 1 && name > names;
        if (is_removed) {
            name[-1] = '\0';
            is_removed = is_named_after(text_basename(names), job);
        }
    }
    close(inner);
    free(names);
}

static long remove_part(struct cleaning *cleaning, const struct catalog_part *part,
                        const struct catalog_world *world, const struct summary *job)
{
    DIR *folder = opendir(part->path);
    struct stat status;
    long others = 0;
    if (!folder) {
        if (errno != ENOENT)
            fail(cleaning, part->path);
        return 0;
    }
    /* It must be the folder that was found, and not a link that has taken its place. */
    if (fstat(dirfd(folder), &status) == 0 && file_identity(&status) == part->identity) {
        others = remove_files(cleaning, folder, part->path, world);
        if (others == 0 && !cleaning->request.dry_run)
            remove_folders(dirfd(folder), part->path, part->depth, job);
    }
    closedir(folder);
    return others > 0 ? others : 0;
}

/* Logs in a folder of another name were put there by someone who wants them. */
static bool is_in_our_folder(const struct catalog_part *part, const struct catalog_world *world)
{
    struct folder_name name;
    return part->is_folder && folder_real_name_parse(part->path, &name) &&
           name.world == world->origin.world;
}

/* Children go first, lest an interruption leave one that seems to be another job's. */
static enum fate remove_job(struct cleaning *cleaning, const struct catalog_world *root,
                            const struct summary *job)
{
    size_t removed = 0;
    for (size_t w = root->family.count; w-- > 0;) {
        const struct catalog_world *world = root->family.items[w];
        for (size_t i = 0; i < world->parts.count; i++) {
            const struct catalog_part *part = &world->parts.items[i];
            cleaning->removed = 0;
            long others =
                is_in_our_folder(part, world) ? remove_part(cleaning, part, world, job) : 0;
            removed += cleaning->removed;
            if (!cleaning->removed)
                continue;
            struct strbuf path = { 0 };
            text_add_safe(&path, part->path, strlen(part->path));
            fprintf(cleaning->out, "%s %s (%s)",
                    cleaning->request.dry_run ? "would delete" : "deleted", strbuf_text(&path),
                    job->kind ? job->kind : job->verdict);
            if (others)
                fprintf(cleaning->out, ", except %ld file%s not known to be ours", others,
                        human_plural((uint64_t)others));
            fputc('\n', cleaning->out);
            strbuf_free(&path);
        }
    }
    return removed ? GOES : IS_NOT_OURS;
}

static enum fate judge(const struct clean_request *request, const struct catalog_world *root,
                       struct summary *job, struct arena *arena)
{
    job->files = job_files_look(root);
    if (job->files.changed > request->before)
        return IS_RECENT;
    if (!summary_read(job, root, arena))
        return IS_NOT_OURS;
    if (job->running || job->life == FILES_IN_USE || job_files_look(root).stamp != job->files.stamp)
        return IS_RUNNING;
    double active = summary_last_active(job);
    if (active > request->before)
        return IS_RECENT;
    if (job->words && !request->failed)
        return HAS_FAILED;
    bool is_gone = job->life == FILES_ENDED || (double)time(NULL) - active > UNHEARD_SECONDS;
    return is_gone ? GOES : MAY_BE_SUSPENDED;
}

static void print_sums(const struct cleaning *cleaning)
{
    static const char *const reasons[FATES] = {
        [IS_RUNNING] = "running",
        [IS_RECENT] = "too recent",
        [HAS_FAILED] = "failed or in doubt (see --failed)",
        [MAY_BE_SUSPENDED] = "perhaps suspended on another host (for a week)",
        [IS_NOT_OURS] = "unreadable, renamed or protected",
    };
    size_t jobs = cleaning->fates[GOES];
    fprintf(cleaning->out, "%s the logs of %s job%s, %s",
            cleaning->request.dry_run ? "would delete" : "deleted", human_count(jobs).text,
            human_plural(jobs), human_bytes(cleaning->bytes).text);
    const char *before = "; kept ";
    for (enum fate fate = IS_RUNNING; fate < FATES; fate++) {
        if (cleaning->fates[fate]) {
            fprintf(cleaning->out, "%s%s %s", before, human_count(cleaning->fates[fate]).text,
                    reasons[fate]);
            before = ", ";
        }
    }
    fputc('\n', cleaning->out);
}

bool clean_logs(const struct load_request *paths, struct clean_request request, FILE *out)
{
    struct cleaning cleaning = { .request = request, .out = out };
    struct catalog catalog = { .skips_links = true };
    catalog_scan(&catalog, paths);
    for (size_t i = 0; i < catalog.worlds.count; i++) {
        const struct catalog_world *root = catalog.worlds.items[i];
        if (!root->named || root->parent)
            continue;
        struct arena arena = { 0 };
        struct summary job = { .id = root->origin.job };
        enum fate fate = judge(&request, root, &job, &arena);
        cleaning.fates[fate == GOES ? remove_job(&cleaning, root, &job) : fate]++;
        arena_free(&arena);
    }
    print_sums(&cleaning);
    fflush(out);
    survey_say_problems(&catalog);
    catalog_free(&catalog);
    return !cleaning.has_failed;
}
