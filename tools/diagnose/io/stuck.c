/* A rank that is stuck inside a file call, or has crashed there. */
#include "base/human.h"
#include "base/text.h"
#include "diagnose/io/io.h"
#include "diagnose/io/kinds.h"
#include "model/describe.h"

#include <string.h>

enum { RANKS_SHOWN = 4 };

/* The file call that a thread is in, or whose request it waits for; or NULL. */
static const struct state_call *file_call_of(const struct rank *rank,
                                             const struct rank_thread *thread)
{
    const struct state_call *call = &thread->call;

    if (call_kind(call->call) == CALL_KIND_FILE)
        return thread->phase == STATE_OUTSIDE ? NULL : call;
    if (call_kind(call->call) != CALL_KIND_WAIT || call->wait.set == 0)
        return NULL;
    for (size_t i = 0; i < rank->request_count; i++) {
        const struct state_request_entry *request = &rank->requests[i];
        if (request->set == call->wait.set && call_kind(request->call.call) == CALL_KIND_FILE)
            return &request->call;
    }
    return NULL;
}

static bool waits_for_storage(const struct rank_stack *stack)
{
    bool on_file =
        stack->file[0] && !strstr(stack->file, ":[") && !text_starts_with(stack->file, "/dev/pts");

    if (stack->activity == STATE_ACTIVITY_SYSCALL || stack->activity == STATE_ACTIVITY_LOCK)
        return on_file || stack->flags & STATE_STACK_UNINTERRUPTIBLE;
    return stack->activity == STATE_ACTIVITY_PAGING;
}

struct stuck {
    const struct rank *rank;
    const struct state_call *call;
    const struct rank_stack *stack; /* the thread that waits for storage, or NULL */
};

static struct stuck look_at(const struct rank *rank)
{
    struct stuck stuck = { .rank = rank };
    const struct rank_thread *thread = NULL;

    for (size_t i = 0; !stuck.call && i < rank->thread_count; i++)
        stuck.call = file_call_of(rank, thread = &rank->threads[i]);
    /* Nonblocking calls leave the system call to another thread. */
    for (size_t i = 0; stuck.call && i < rank->stack_count; i++) {
        const struct rank_stack *stack = &rank->stacks[i];
        if (waits_for_storage(stack) &&
            (stack->tid == thread->tid || (!stuck.stack && stuck.call != &thread->call)))
            stuck.stack = stack;
    }
    return stuck;
}

static const char *file_name(const struct stuck *stuck)
{
    const struct state_team *team = rank_find_team(stuck->rank, stuck->call->team);

    /* An open or a delete has no file of MPI's yet. */
    if (!team || team->kind != STATE_TEAM_FILE)
        return stuck->stack && stuck->stack->file[0] ? stuck->stack->file : "a file";
    return describe_team(stuck->rank, stuck->call->team);
}

static void add_evidence(struct finding *finding, const struct stuck *stuck)
{
    const struct rank_stack *stack = stuck->stack;
    const char *verb = stack->activity == STATE_ACTIVITY_LOCK ? "waits for a lock" : "is blocked";

    finding_evidence(finding, "rank %d on %s %s in %s%s%s%s", stuck->rank->number,
                     stuck->rank->host, verb,
                     stack->syscall[0] ? "the system call " : "a page fault", stack->syscall,
                     stack->file[0] ? " on " : "", stack->file);
    const char *mount = io_describe_mount(stuck->rank, stack->file, &finding->owner->arena);
    if (mount)
        finding_evidence(finding, "%s", mount);
}

static void blame(struct finding *finding, const struct rankset *ranks, enum layer layer)
{
    rankset_free(&finding->ranks);
    rankset_add_set(&finding->ranks, ranks);
    finding->layer = layer;
}

static bool explain_storage(const struct world *world, struct finding *finding)
{
    struct rankset held = { 0 };
    struct stuck first = { 0 };

    RANKSET_FOR_EACH (number, &finding->ranks) {
        struct stuck stuck = look_at(&world->ranks[number]);
        /* An independent call that was never seen in a system call has nothing else to wait on. */
        bool alone = stuck.call && stuck.rank->stack_count == 0 &&
                     !call_has(stuck.call->call, CALL_COLLECTIVE | CALL_NONBLOCKING);
        if (!stuck.stack && !alone)
            continue;
        if (stuck.stack && held.count < RANKS_SHOWN)
            add_evidence(finding, &stuck);
        if (held.count == 0)
            first = stuck;
        rankset_add(&held, number);
    }
    if (held.count == 0)
        return false;
    blame(finding, &held, LAYER_STORAGE);
    finding_summary(finding, "%s %s stuck in %s on %s: storage does not answer",
                    rankset_phrase(&held).text, held.count > 1 ? "are" : "is",
                    call_name(first.call->call), file_name(&first));
    finding_rule(finding, "storage-stuck");
    finding_hint(finding, "the program is not at fault. Try `ls -l` on that file from that host, "
                          "and show this report to the administrator of the file system.");
    rankset_free(&held);
    return true;
}

static const struct state_io_file *find_overread(const struct stuck *stuck)
{
    struct state_io io;

    if (!stuck->call || !call_has(stuck->call->call, CALL_READS) || !rank_read_io(stuck->rank, &io))
        return NULL;
    for (size_t i = 0; i < io.file_count; i++)
        if (io.files[i].id == stuck->call->team && io.files[i].overread_end > 0)
            return &io.files[i];
    return NULL;
}

static bool explain_overread(const struct world *world, struct finding *finding)
{
    struct rankset held = { 0 };
    struct stuck first = { 0 };

    RANKSET_FOR_EACH (number, &finding->ranks) {
        struct stuck stuck = look_at(&world->ranks[number]);
        const struct state_io_file *file = find_overread(&stuck);
        if (!file)
            continue;
        if (held.count < RANKS_SHOWN)
            finding_evidence(finding, "rank %d reads up to byte %s of a file of %s bytes", number,
                             human_count((uint64_t)file->overread_end).text,
                             human_count((uint64_t)file->overread_size).text);
        if (held.count == 0)
            first = stuck;
        rankset_add(&held, number);
    }
    if (held.count == 0)
        return false;
    blame(finding, &held, LAYER_MPI);
    finding_summary(finding, "MPI does not complete the %s of %s past the end of %s",
                    call_name(first.call->call), rankset_phrase(&held).text, file_name(&first));
    finding_rule(finding, "read-past-end");
    finding_hint(finding, "Open MPI's OMPIO never ends such a read. Ask for no more than "
                          "MPI_File_get_size allows, or use a blocking read.");
    rankset_free(&held);
    return true;
}

void io_explain_crash(const struct job *job, struct finding *crash)
{
    const struct world *world = job->worlds.items[crash->world];
    int number = rankset_first(&crash->ranks);
    struct stuck stuck = number < 0 ? (struct stuck){ 0 } : look_at(&world->ranks[number]);

    if (!stuck.call || !call_has(stuck.call->call, CALL_WRITES) ||
        !call_has(stuck.call->call, CALL_NONBLOCKING))
        return;
    finding_evidence(crash,
                     "its %s on %s had not completed; OMPIO crashes like this when storage "
                     "refuses such a write, so check free space, quota and `ulimit -f`",
                     call_name(stuck.call->call), file_name(&stuck));
}

bool storage_explain(const struct job *job, struct finding *transport)
{
    const struct world *world = job->worlds.items[transport->world];

    return explain_overread(world, transport) || explain_storage(world, transport);
}
