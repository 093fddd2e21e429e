#include "keeper/keeper.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/map.h"
#include "format/fs_type.h"
#include "keeper/verdict.h"
#include "keeper/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <string.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Ranks tend to go quiet, and to end, all at about the same time. */
enum { ROUND_MS = 100, ENDING_ROUND_MS = 10, GATHER_MS = 250 };

struct keeper {
    kept_ranks ranks;
    struct writer writer;
    struct verdict verdict;
    bool has_folder;
    long file_system;
    bool has_told_fault;
    struct map topics;
    double copied_at, ending_at;
};

static void tell_fault(struct keeper *keeper, const char *what, const char *reason)
{
    char line[LINK_TEXT];
    char *text = xasprintf("cannot %s in %s: %s; the job goes on", what,
                           keeper->ranks.items[0].link->directory, reason);

    link_make_line(line, text);
    if (!keeper->has_told_fault)
        kept_ranks_tell(&keeper->ranks, line);
    keeper->has_told_fault = true;
    free(text);
}

static bool is_first_to_raise(struct keeper *keeper, const char *topic);

static void tell_of_sharing(struct keeper *keeper)
{
    const struct sharing *sharing = &keeper->writer.folder.sharing;
    const char *group = keeper->ranks.items[0].link->support_group;
    char line[LINK_TEXT];

    if (!*group || (sharing->has_group && !sharing->error) || !is_first_to_raise(keeper, "group"))
        return;
    char *text = xasprintf("the logs stay private: the group %s cannot be let in: %s", group,
                           sharing->error ? strerror(sharing->error) : "there is no such group");
    link_make_line(line, text);
    kept_ranks_tell(&keeper->ranks, line);
    free(text);
}

static int make_folder(struct keeper *keeper, struct folder *folder, const struct state *record)
{
    const struct link *link = keeper->ranks.items[0].link;
    struct statfs status;
    char directory[PATH_MAX];
    char *name = folder_name_of(&record->header);

    sharing_find(&folder->sharing, link->support_group);
    int error =
        log_directory_make(link->directory, record->header.job, name, &folder->sharing, directory);
    free(name);
    if (error || statfs(directory, &status) != 0)
        return error ? error : errno;
    keeper->file_system = (long)status.f_type;
    return folder_create(folder, directory, &record->header, link->job_is_given);
}

/* Also when MPI_Init has told the ranks of another world than their launcher did. */
static int provide_folder(struct keeper *keeper)
{
    struct folder *old = &keeper->writer.folder, new;
    const struct state *record = kept_rank_record(&keeper->ranks.items[0]);

    if (!record || (keeper->has_folder && record->header.world == old->world))
        return keeper->has_folder ? 0 : ENOENT;
    int error = make_folder(keeper, &new, record);
    if (error)
        return error;
    if (keeper->has_folder) {
        FOR_EACH_KEPT (rank, &keeper->ranks)
            rank_log_remove(&rank->log, old);
        error = folder_rename(old, old->host_file, &new, new.host_file);
        rmdir(old->path);
    }
    *old = new;
    keeper->has_folder = true;
    tell_of_sharing(keeper);
    return error;
}

static void inform(const struct keeper *keeper, struct kept_rank *rank)
{
    const struct folder *folder = &keeper->writer.folder;
    struct state *record = kept_rank_record(rank);

    if (record && keeper->has_folder && record->header.world == folder->world) {
        memcpy(record->header.job, folder->job, sizeof folder->job);
        memcpy(rank->link->job, folder->job, sizeof folder->job);
    }
    if (record && record == rank->in_file)
        record->header.host_ranks = (uint32_t)keeper->writer.mapped;
    atomic_store(&rank->link->file_system, keeper->file_system);
    atomic_store(&rank->link->has_folder, keeper->has_folder);
}

static bool may_map(struct keeper *keeper, const struct link *link)
{
    if (link->stays_in_memory || provide_folder(keeper) != 0)
        return false;
    return link->storage == LINK_MAP ||
           (fs_type_name(keeper->file_system) && !fs_type_is_network(keeper->file_system));
}

static void admit(struct keeper *keeper, int connection)
{
    struct link_reply reply = { 0 };
    struct kept_rank new;

    if (!kept_rank_receive(&new, connection))
        return;
    FOR_EACH_KEPT (rank, &keeper->ranks)
        reply.is_taken |= rank->number == new.number;
    if (reply.is_taken) {
        atomic_store(&new.link->is_refused, true);
        shmdt(new.link);
    } else {
        ARRAY_PUSH(&keeper->ranks, new);
        kept_ranks_show_life(&keeper->ranks);
        atomic_store(&new.link->keeper, getpid());
        if (may_map(keeper, new.link))
            new.in_file = writer_map(&keeper->writer, new.in_memory, &reply.offset);
        keeper->ranks.items[keeper->ranks.count - 1] = new;
        inform(keeper, &new);
    }
    kept_rank_reply(connection, reply, new.in_file ? keeper->writer.file : -1);
}

static void admit_all(struct keeper *keeper, int listener)
{
    for (int connection; (connection = accept4(listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;) {
        admit(keeper, connection);
        close(connection);
    }
}

/* What the ranks need of this round. */
struct needs {
    bool has_news, is_urgent, is_mapped, is_over, is_gone;
};

static struct needs observe(struct keeper *keeper)
{
    struct needs needs = { .is_mapped = !keeper->writer.has_copies,
                           .is_over = true,
                           .is_gone = true };

    FOR_EACH_KEPT (rank, &keeper->ranks) {
        bool was_gone = rank->is_gone;
        kept_rank_observe(rank);
        const struct state *record = kept_rank_record(rank);
        bool is_asking = rank->asked != atomic_load(&rank->link->served);
        bool ends_well = record && record->end.how == STATE_END_FINALIZED && !record->end.code;

        if (!record)
            tell_fault(keeper, "record",
                       "the host's file was truncated or can no longer be written");
        /* No older copy may stay under a number that MPI_Init has taken from the rank. */
        if (record && record->header.rank != rank->number) {
            rank->number = record->header.rank;
            keeper->writer.half_bytes = 0;
        }
        if (is_asking || was_gone != rank->is_gone)
            keeper->ending_at = clock_seconds();
        needs.has_news |= rank->has_news;
        needs.is_urgent |= rank->has_news && is_asking && !ends_well;
        needs.is_mapped &= record && record == rank->in_file;
        needs.is_over &= kept_rank_is_over(rank);
        needs.is_gone &= rank->is_gone;
    }
    return needs;
}

/* A mapped file is replaced by copies only at the end, to give back the room that it reserved. */
static bool is_copy_due(const struct keeper *keeper, struct needs needs)
{
    double age_ms = (clock_seconds() - keeper->copied_at) * 1000;

    if (needs.is_over || needs.is_mapped)
        return needs.is_over && needs.has_news;
    return needs.is_urgent || age_ms >= (needs.has_news ? GATHER_MS : PACK_PERIOD_MS);
}

static void copy_records(struct keeper *keeper, struct needs needs, int error)
{
    struct pack pack = { 0 };

    kept_ranks_pack(&keeper->ranks, keeper->writer.folder.job, &pack);
    if (!error && pack.starts.count)
        error = writer_copy(&keeper->writer, &pack, needs.is_over);
    /* A mapped file is whole as it stands, unless it has been deleted. */
    bool is_unstored = error && (!needs.is_mapped || error == ENOENT);
    if (is_unstored)
        tell_fault(keeper, "record", strerror(error));
    verdict_keep_unstored(&keeper->verdict, is_unstored ? &pack : NULL);
    pack_free(&pack);
    FOR_EACH_KEPT (rank, &keeper->ranks)
        rank->has_news = false;
    keeper->copied_at = clock_seconds();
}

/* The host's claim comes first, to spare the file system a create from every rank. */
static bool is_first_to_raise(struct keeper *keeper, const char *topic)
{
    void **claimed = map_slot(&keeper->topics, hash_bytes(0, topic, strnlen(topic, LINK_TOPIC)));
    if (*claimed)
        return false;
    *claimed = keeper;
    char *name = xasprintf(".said-%.*s", LINK_TOPIC, topic);
    int claim = folder_open(&keeper->writer.folder, name, O_WRONLY | O_CREAT | O_EXCL);
    bool is_first = claim >= 0 || errno != EEXIST;

    close(claim);
    free(name);
    return is_first;
}

static void serve(struct keeper *keeper, struct kept_rank *rank)
{
    const struct state *record = kept_rank_record(rank);
    struct link *link = rank->link;
    int error = record && keeper->has_folder
                    ? rank_log_write(&rank->log, &keeper->writer.folder, record)
                    : 0;

    if (error)
        tell_fault(keeper, "write the ranks' logs", strerror(error));
    for (; rank->notices_read < LINK_NOTICES && link->notices[rank->notices_read].is_ready;
         rank->notices_read++)
        if (is_first_to_raise(keeper, link->notices[rank->notices_read].topic))
            kept_ranks_tell(&keeper->ranks, link->notices[rank->notices_read].text);
    inform(keeper, rank);
}

/* Returns false when all ranks are gone. */
static bool make_round(struct keeper *keeper)
{
    kept_ranks_show_life(&keeper->ranks);
    struct needs needs = observe(keeper);
    bool is_due = keeper->ranks.count && is_copy_due(keeper, needs);
    int error = is_due || keeper->has_folder ? provide_folder(keeper) : 0;

    if (is_due)
        copy_records(keeper, needs, error);
    FOR_EACH_KEPT (rank, &keeper->ranks)
        serve(keeper, rank);
    verdict_attend(&keeper->verdict, &keeper->ranks,
                   keeper->has_folder ? keeper->writer.folder.path : "");
    FOR_EACH_KEPT (rank, &keeper->ranks)
        if (atomic_exchange(&rank->link->served, rank->asked) != rank->asked)
            syscall(SYS_futex, &rank->link->served, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
    return !needs.is_gone;
}

static void await_work(const struct keeper *keeper, int listener)
{
    struct pollfd ready = { .fd = listener, .events = POLLIN };
    bool is_ending =
        clock_seconds() - keeper->ending_at < 1 || verdict_is_pending(&keeper->verdict);
    long ms = is_ending ? ENDING_ROUND_MS : ROUND_MS;
    sigset_t others;

    sigprocmask(SIG_BLOCK, NULL, &others);
    sigdelset(&others, LINK_WAKE_SIGNAL);
    ppoll(&ready, 1, &(struct timespec){ .tv_nsec = ms * 1000000 }, &others);
}

void keeper_run(int listener)
{
    struct keeper keeper = { .writer.file = -1, .verdict.unstored = -1 };

    for (;;) {
        admit_all(&keeper, listener);
        if (make_round(&keeper)) {
            await_work(&keeper, listener);
        } else if (listener >= 0) {
            /* A rank that has connected is still served. A later one starts another keeper. */
            shutdown(listener, SHUT_RD);
            admit_all(&keeper, listener);
            close(listener);
            listener = -1;
        } else {
            break;
        }
    }
    verdict_free(&keeper.verdict);
    ARRAY_FREE(&keeper.ranks);
    map_free(&keeper.topics);
}
