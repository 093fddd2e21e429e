#include "diagnose/deaths/killed.h"

#include "base/human.h"
#include "base/map.h"
#include "diagnose/causes/causes.h"
#include "diagnose/deaths/death.h"
#include "model/events.h"
#include "model/rank_facts.h"

#include <signal.h>

#define NEARLY_FULL 0.95
#define LARGE_SHARE 0.5

enum { TREND_POINTS = 5 };

static int new_kills(const struct state_memory *memory)
{
    bool known = memory->oom_kills_at_start >= 0 && memory->oom_kills > memory->oom_kills_at_start;
    return known ? memory->oom_kills - memory->oom_kills_at_start : 0;
}

/* The victim cannot count its own death: a neighbour that outlived it may have. */
static const struct rank *find_witness(const struct rank *victim)
{
    const struct job *job = victim->world->job;
    JOB_FOR_EACH_RANK (rank, job) {
        if (rank->host == victim->host &&
            new_kills(&rank->end->memory) > new_kills(&victim->end->memory))
            return rank;
    }
    return NULL;
}

/* A control group's use includes file cache, which is given back, so it proves less. */
static bool ran_out(const struct state_memory *memory)
{
    double limit = (double)memory->cgroup_limit;
    if (limit > 0 && (double)memory->cgroup_used >= NEARLY_FULL * limit &&
        (double)memory->resident >= LARGE_SHARE * limit)
        return true;
    return memory->host_available &&
           (double)memory->host_available < (1 - NEARLY_FULL) * (double)memory->host_total;
}

const struct rank *killed_find_starved(const struct job *job, const struct death_order *order)
{
    struct map kills = { 0 }; /* by host: the most that any of its ranks has counted */
    if (order->counts[FATE_VANISHED]) {
        JOB_FOR_EACH_RANK (rank, job) {
            size_t most = 0;
            map_get_index(&kills, (uintptr_t)rank->host, &most);
            if ((size_t)new_kills(&rank->end->memory) > most)
                map_put_index(&kills, (uintptr_t)rank->host, new_kills(&rank->end->memory));
        }
    }
    bool ended = job_has_ended(job);
    const struct rank *largest = NULL;
    DEATH_ORDER_FOR_EACH (ending, order) {
        const struct rank *rank = ending->rank;
        const struct state_memory *memory = &rank->end->memory;
        size_t counted = 0;
        map_get_index(&kills, (uintptr_t)rank->host, &counted);
        /* A full host is no proof against a rank that sat waiting: the job may just have hung. */
        bool starved = counted > (size_t)new_kills(memory) || rank->summary->oom_kills_at_end ||
                       (ended && ran_out(memory) && rank_idle_seconds(rank) < 1);
        if (ending->fate == FATE_VANISHED && starved &&
            (!largest || memory->resident > largest->end->memory.resident))
            largest = rank;
    }
    map_free(&kills);
    return largest;
}

static double seconds_before_end(const struct state_end *end, uint64_t at_ns)
{
    return end->alive_ns > at_ns ? (double)(end->alive_ns - at_ns) / 1e9 : 0;
}

static void add_trend(struct finding *finding, const struct rank *rank)
{
    const struct state_memory *memory = &rank->end->memory;
    if (!memory->resident)
        return;
    finding_evidence(finding, "memory of rank %d: %s at the start, %s when last seen", rank->number,
                     human_bytes(memory->resident_at_start).text,
                     human_bytes(memory->resident).text);
    if (memory->sample_count < TREND_POINTS)
        return;
    const struct state_memory_sample *samples = rank_history(rank)->memory_samples;
    for (uint32_t back = TREND_POINTS - 1; back > 0; back--) {
        const struct state_memory_sample *sample =
            &samples[(memory->sample_count - 1 - back) % STATE_MEMORY_SAMPLES];
        finding_evidence(finding, "  %s earlier\t%s",
                         human_duration(seconds_before_end(rank->end, sample->at_ns)).text,
                         human_bytes(sample->resident).text);
    }
}

static void add_limits(struct finding *finding, const struct rank *rank)
{
    const struct state_memory *memory = &rank->end->memory;
    if (memory->cgroup_limit)
        finding_evidence(finding, "its control group was using %s of a limit of %s",
                         human_bytes(memory->cgroup_used).text,
                         human_bytes(memory->cgroup_limit).text);
    if (memory->host_total)
        finding_evidence(finding, "host %s had %s of %s available", rank->host,
                         human_bytes(memory->host_available).text,
                         human_bytes(memory->host_total).text);
}

static void explain_vanished(struct finding *finding, const struct death *death)
{
    const struct rank *rank = death->rank;
    const struct rank *witness = find_witness(rank);
    const struct state_memory *counted = &(witness ? witness : rank)->end->memory;
    uint64_t kills = witness ? (uint64_t)new_kills(counted) : rank->summary->oom_kills_at_end;
    bool starved = kills || ran_out(&rank->end->memory);

    finding_summary(finding, "%s %s killed %s", finding_who(finding),
                    finding->ranks.count > 1 ? "were" : "was",
                    starved ? "as memory ran out" : "without warning, as by SIGKILL");
    finding_evidence(finding, "rank %d was last seen on %s, %s%s", rank->number, rank->host,
                     death_last_call(finding, rank),
                     rank->stale ? " (by its host's last copy; it may have got further)" : "");
    add_trend(finding, rank);
    add_limits(finding, rank);
    if (kills)
        finding_evidence(finding, "the kernel's count of out-of-memory kills %s rose by %s",
                         counted->oom_kills_are_hosts ? "on the host" : "in the control group",
                         human_count(kills).text);
    if (!death->is_first)
        finding_evidence(
            finding, "the order of the deaths cannot be told for sure: %s",
            starved
                ? "of the ranks on that host that recorded no end, this one held the most memory"
                : "the other ranks lived long enough to record their end");
    if (starved) {
        finding->layer = LAYER_SYSTEM;
        finding_rule(finding, "out-of-memory");
        return;
    }
    finding_hint(finding,
                 "the usual sender is the kernel's out-of-memory killer or the batch system's "
                 "memory limit: see `dmesg -T` on %s and the job's accounting.",
                 rank->host);
}

static const char *signal_advice(const struct state_request *request)
{
    if (request->sender == STATE_SENDER_SELF)
        return "the program raised the signal itself, and has no handler for it: look at what "
               "leads to that call.";
    if (request->sender == STATE_SENDER_KERNEL)
        return "the program asked for the signal, with a timer or asynchronous I/O, and has no "
               "handler for it.";
    return "find who sent the signal; a batch system may send one as a warning before the time "
           "limit, and it ends a program that has no handler for it.";
}

struct finding *killed_explain(const struct death *death, struct findings *findings)
{
    static const char *const senders[] = {
        [STATE_SENDER_KERNEL] = "from the kernel",
        [STATE_SENDER_SELF] = "from the process itself",
        [STATE_SENDER_PARENT] = "from the launcher",
        [STATE_SENDER_OTHER] = "from another process",
        [STATE_SENDER_MPIWHY] = "from mpiwhy",
    };
    const struct rank *rank = death->rank;
    const struct state_request *request = &rank->end->request;
    struct finding *finding = death_finding(death, findings, KIND_KILLED, LAYER_UNKNOWN);
    if (rank->end->how != STATE_END_SIGNAL) {
        explain_vanished(finding, death);
        return finding;
    }
    if (death_is_library_exit(rank)) {
        finding->certain = false;
        finding_summary(finding, "%s got SIGPIPE inside MPI, which had lost a connection",
                        finding_who(finding));
        finding_evidence(finding, "rank %d was on %s, %s", rank->number, rank->host,
                         death_last_call(finding, rank));
        finding_hint(finding, "another rank or the launcher ended first, or the network closed the "
                              "connection: look for what happened on the other hosts.");
        return finding;
    }
    bool at_limit = request->signal == SIGXCPU || request->signal == SIGXFSZ;
    finding->layer =
        request->sender == STATE_SENDER_SELF && !at_limit ? LAYER_APPLICATION : LAYER_SYSTEM;
    /* The kernel names the writer as the sender of SIGPIPE, and of a limit's signal. */
    bool by_itself = request->sender == STATE_SENDER_SELF;
    const char *how =
        by_itself && request->signal == SIGPIPE
            ? "for writing to a pipe or socket that nobody reads"
            : senders[at_limit ? STATE_SENDER_KERNEL : request->sender % COUNT_OF(senders)];
    const struct place *place = by_itself ? stack_user_place(rank_end_stack(rank)) : NULL;
    finding_summary(finding, "%s %s killed by %s %s%s%s%s", finding_who(finding),
                    finding->ranks.count > 1 ? "were" : "was",
                    death_signal(finding, request->signal), how, place ? "," : "",
                    death_where(finding, place), death_when(rank));
    finding_evidence(finding, "rank %d was on %s, %s", rank->number, rank->host,
                     death_last_call(finding, rank));
    add_trend(finding, rank);
    if (!causes_recognise(finding, rank, ""))
        finding_hint(finding, "%s", signal_advice(request));
    return finding;
}

static void add_largest(struct finding *finding, const struct death_order *order)
{
    const struct rank *largest = order->endings.items[0].rank;
    DEATH_ORDER_FOR_EACH (ending, order) {
        if (ending->rank->end->memory.resident > largest->end->memory.resident)
            largest = ending->rank;
    }
    const struct state_memory *memory = &largest->end->memory;
    uint64_t limit = memory->cgroup_limit ? memory->cgroup_limit : memory->host_total;
    if (memory->resident && limit)
        finding_evidence(finding, "the largest, rank %d, held %s of the %s of memory allowed",
                         largest->number, human_bytes(memory->resident).text,
                         human_bytes(limit).text);
}

void killed_note_whole_job(const struct death_order *order, struct findings *findings)
{
    const struct ending *told = order->earliest[FATE_TOLD];
    struct finding *note = findings_add(findings, KIND_KILLED, SEVERITY_NOTE, LAYER_UNKNOWN);
    DEATH_ORDER_FOR_EACH (ending, order) {
        finding_blame(note, ending->rank);
    }
    if (!told && findings->stalled) {
        finding_summary(note, "the whole job was then killed (SIGKILL), as by a time limit");
    } else if (!told) {
        finding_summary(note, "the job was killed without warning, and which rank ended first "
                              "cannot be told");
        add_largest(note, order);
        finding_hint(note, "a time limit or `kill -9` does this, and so does MPICH's launcher once "
                           "one rank has been killed.");
    } else if (told->rank->end->request.sender == STATE_SENDER_MPIWHY) {
        finding_summary(note, "mpiwhy ended the job, as MPIWHY_KILL asked");
        return;
    } else if (told->rank->end->request.signal && told->rank->end->request.signal != SIGPIPE) {
        finding_rule(note, "from-outside");
        finding_summary(note,
                        "the job was ended from outside with %s, as by a time limit or Ctrl-C",
                        death_signal(note, told->rank->end->request.signal));
    } else {
        finding_summary(note, "the job ended when its ranks lost touch with the launcher");
    }
    const char *batch = rank_fact(order->endings.items[0].rank, EVENT_batch, FIELD_id);
    if (*batch)
        finding_evidence(note, "%s's record of job %s may say why",
                         rank_fact(order->endings.items[0].rank, EVENT_batch, FIELD_system), batch);
}
