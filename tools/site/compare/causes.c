/* A cause is likely if something changed, and the extra time went where that change would put it.
 * The rules are tried in an order that puts a cause before its symptoms: ranks that share a core
 * are slow ranks too, and a slow rank makes the others wait in MPI. */
#include "site/compare/comparison.h"

#include <math.h>
#include <string.h>

static const double MOST = 0.5, MUCH = 0.3; /* of the extra time */
static const double MORE_WORK = 1.2, CROWDED_SHARE = 0.2;

#define WORDS(...) arena_printf(comparison->words, __VA_ARGS__)
#define GREW_BY(field, part)                                                                       \
    (comparison->slow->field - comparison->fast->field >= (part)*comparison->extra)

static struct slow_cause *add(struct comparison *comparison, const char *rule, bool likely)
{
    ARRAY_PUSH(&comparison->causes, (struct slow_cause){ .rule = rule, .likely = likely });
    return &comparison->causes.items[comparison->causes.count - 1];
}

static const char *value_in(const struct comparison *comparison, const struct difference *row,
                            const struct run *run)
{
    return row->values[run - comparison->runs];
}

static struct human bytes_in_words(double bytes)
{
    return human_bytes((uint64_t)fmin(bytes, 1e18));
}

/* Whether a factor would account for most of the slowdown, were the time to follow it. */
static bool accounts_for(const struct comparison *comparison, double factor)
{
    const struct run *fast = comparison->fast;
    double before = fast->seconds - fast->starting;
    return factor >= MORE_WORK && factor * factor * before >= before + comparison->extra;
}

static bool messages_took_longer(const struct comparison *comparison)
{
    const struct run *fast = comparison->fast, *slow = comparison->slow;
    return (slow->in_mpi - slow->in_files) - (fast->in_mpi - fast->in_files) >=
           MOST * comparison->extra;
}

static void slow_start(struct comparison *comparison)
{
    if (!GREW_BY(starting, MOST))
        return;
    struct slow_cause *cause = add(comparison, "startup", true);
    cause->summary =
        WORDS("MPI_Init took %s, against %s", human_duration(comparison->slow->starting).text,
              human_duration(comparison->fast->starting).text);
    cause->hint = "the program itself was not slower by as much. Look at the launcher, name "
                  "resolution and the file system that MPI is installed on.";
}

static void more_work(struct comparison *comparison)
{
    const struct run *fast = comparison->fast, *slow = comparison->slow;
    bool by_calls = fast->calls > 0 && accounts_for(comparison, slow->calls / fast->calls);
    bool by_bytes = fast->bytes > 0 && accounts_for(comparison, slow->bytes / fast->bytes);
    if (fast->job->rank_count != slow->job->rank_count || !(by_calls || by_bytes))
        return;
    struct slow_cause *cause = add(comparison, "more-work", true);
    cause->summary = WORDS("it did more work, with %.1f times as %s",
                           by_calls ? slow->calls / fast->calls : slow->bytes / fast->bytes,
                           by_calls ? "many MPI calls" : "much data in its MPI calls");
    cause->evidence = WORDS("a rank made %s calls with %s, against %s with %s",
                            human_rounded(slow->calls).text, bytes_in_words(slow->bytes).text,
                            human_rounded(fast->calls).text, bytes_in_words(fast->bytes).text);
    cause->hint = "compare the inputs: the size of the problem, and the number of steps.";
}

static const char *queueing_words(const struct comparison *comparison)
{
    const struct run *fast = comparison->fast, *slow = comparison->slow;
    if (fast->queued < 0 || slow->queued < 0)
        return NULL;
    return WORDS("its ranks waited for a processor for %.0f%% of their time, against %.0f%% in %s",
                 100 * slow->queued, 100 * fast->queued, fast->name);
}

static double longest_queueing(const struct run *run)
{
    double most = -1;
    for (size_t i = 0; i < run->ranks.count; i++)
        most = fmax(most, run->ranks.items[i].queued);
    return most;
}

static void crowded_cores(struct comparison *comparison)
{
    const struct run *fast = comparison->fast, *slow = comparison->slow;
    const struct crowd *crowd = &slow->crowd;
    double queued = longest_queueing(slow);
    if (!run_crowding(fast) || run_crowding(slow) <= fmax(1, run_crowding(fast)) ||
        (queued >= 0 && queued < CROWDED_SHARE))
        return;
    bool by_threads = crowd->ranks <= crowd->cores;
    bool by_binding = !by_threads && crowd->cores < crowd->host_cores &&
                      (double)crowd->host_ranks / crowd->host_cores < run_crowding(slow);
    const char *cores =
        WORDS("core%s %s of %s", human_plural((uint64_t)crowd->cores), crowd->cpus, crowd->host);
    struct slow_cause *cause = add(comparison, "oversubscription", queued >= 0);
    cause->evidence = queueing_words(comparison);
    if (by_threads) {
        cause->rule = "threads";
        cause->summary = WORDS("%d OpenMP threads shared %s", crowd->threads, cores);
        cause->hint = "lower OMP_NUM_THREADS, or give each rank a core for each thread, as with "
                      "`--map-by slot:PE=N` or `srun --cpus-per-task=N`.";
    } else if (by_binding) {
        cause->rule = "binding";
        cause->summary = WORDS("%d ranks were bound to %s, which has %d", crowd->ranks, cores,
                               crowd->host_cores);
        cause->hint =
            "give each rank a core of its own: look for `taskset`, the launcher's options "
            "for binding, and the cores that the batch job asked for.";
    } else {
        int count = crowd->host_cores ? crowd->host_cores : crowd->cores;
        cause->summary = WORDS("%d ranks shared the %d core%s of %s", crowd->host_ranks, count,
                               human_plural((uint64_t)count), crowd->host);
        cause->hint = "start no more ranks on a host than it has cores.";
    }
}

/* The mean time outside MPI of the ranks in the set, or of the others. */
static struct rank_time mean_of(const struct run *run, const struct rankset *ranks, bool inside)
{
    struct rank_time mean = { 0 };
    double count = 0;
    for (const struct rank_time *time = run->ranks.items;
         time < run->ranks.items + run->ranks.count; time++) {
        if (time->rank->world->index || rankset_has(ranks, time->rank->number) != inside)
            continue;
        count++;
        mean.rank = time->rank;
        mean.outside += (time->outside - mean.outside) / count;
        mean.cpu += (time->cpu - mean.cpu) / count;
        mean.queued += (time->queued - mean.queued) / count;
    }
    return mean;
}

/* The launched ranks whose time outside MPI grew by most of the extra time. One whose number the
 * faster run lacks is held against that run's mean. */
static struct rankset find_laggards(const struct comparison *comparison)
{
    const struct run *fast = comparison->fast, *slow = comparison->slow;
    bool are_parallel = fast->ranks.count == slow->ranks.count;
    struct rankset ranks = { 0 };
    for (size_t i = 0; i < slow->ranks.count; i++) {
        const struct rank_time *time = &slow->ranks.items[i];
        double before = are_parallel ? fast->ranks.items[i].outside : fast->outside;
        if (!time->rank->world->index && time->outside - before >= MOST * comparison->extra)
            rankset_add(&ranks, time->rank->number);
    }
    return ranks;
}

static bool fills_one_host(const struct run *run, const struct rankset *ranks, const char *host)
{
    JOB_FOR_EACH_RANK (rank, run->job)
        if (!rank->world->index && (rank->host == host) != rankset_has(ranks, rank->number))
            return false;
    return true;
}

static void explain_laggards(struct comparison *comparison, struct slow_cause *cause,
                             struct rank_time late)
{
    if (late.cpu < 0)
        return;
    double blocked = fmax(0, 1 - late.cpu - late.queued);
    cause->evidence = WORDS(
        "the time of %s: %.0f%% on a processor, %.0f%% waiting for one, %.0f%% asleep or blocked",
        rankset_phrase(&cause->ranks).text, 100 * late.cpu, 100 * late.queued, 100 * blocked);
    if (blocked > late.cpu && blocked > late.queued)
        cause->hint = "look for what blocks there: files, a sleep, a lock or another thread.";
    else if (late.queued > late.cpu)
        cause->hint = WORDS("look for other processes on %s.", late.rank->host);
    else
        cause->hint = WORDS(
            "look at how the work is shared out; if that has not changed, at the speed of %s.",
            late.rank->host);
}

static void slow_ranks(struct comparison *comparison)
{
    const struct run *slow = comparison->slow;
    struct rankset ranks = find_laggards(comparison);
    struct rank_time late = mean_of(slow, &ranks, true), rest = mean_of(slow, &ranks, false);
    bool is_host = late.rank && ranks.count > 1 && fills_one_host(slow, &ranks, late.rank->host);
    if (!late.rank || !rest.rank || (2 * ranks.count > slow->ranks.count && !is_host) ||
        late.outside - rest.outside < MUCH * comparison->extra) {
        rankset_free(&ranks);
        return;
    }
    struct slow_cause *cause = add(comparison, is_host ? "slow-host" : "slow-rank", true);
    cause->ranks = ranks;
    cause->summary =
        WORDS("the others waited for %s%s%s, which spent %s outside MPI, against their %s",
              rankset_phrase(&ranks).text, is_host || ranks.count == 1 ? " on " : "",
              is_host || ranks.count == 1 ? late.rank->host : "", human_duration(late.outside).text,
              human_duration(rest.outside).text);
    explain_laggards(comparison, cause, late);
}

static void slow_files(struct comparison *comparison)
{
    const struct run *fast = comparison->fast, *slow = comparison->slow;
    const struct difference *fs = difference_named(comparison, "file system");
    bool in_mpi = GREW_BY(in_files, MOST);
    double blocked = (1 - slow->cpu - slow->queued) * slow->seconds;
    if (!in_mpi &&
        !(fs && GREW_BY(outside, MOST) && slow->cpu >= 0 && blocked >= MOST * comparison->extra))
        return;
    struct slow_cause *cause = add(comparison, fs ? "file-system" : "file-io", in_mpi);
    cause->summary = in_mpi
                         ? WORDS("MPI-IO took %s, against %s", human_duration(slow->in_files).text,
                                 human_duration(fast->in_files).text)
                         : "its ranks were blocked outside MPI";
    if (fs)
        cause->summary =
            WORDS("%s; it worked in a folder on %s, and %s on %s", cause->summary,
                  value_in(comparison, fs, slow), fast->name, value_in(comparison, fs, fast));
    cause->hint = "look at the file system, its load and the files' striping.";
}

static const char *traffic_words(const struct comparison *comparison, const struct run *run)
{
    const struct traffic *traffic = &run->traffic;
    if (!traffic->tcp_between || !traffic->busiest)
        return NULL;
    const char *interface = rank_interface(traffic->busiest);
    double rate = traffic->remote_bytes / fmax(run->seconds - run->starting, 0.001) /
                  (double)run->overview.hosts;
    return WORDS("%s sent %s between hosts by TCP%s%s, at %s/s from a host", run->name,
                 bytes_in_words(traffic->remote_bytes).text, interface ? " over " : "",
                 interface ? interface : "", bytes_in_words(rate).text);
}

static bool has_cause(const struct comparison *comparison, const char *start)
{
    for (size_t i = 0; i < comparison->causes.count; i++)
        if (strncmp(comparison->causes.items[i].rule, start, strlen(start)) == 0)
            return true;
    return false;
}

/* Time in MPI tells of the transport only if the ranks were not waiting for a slow one. */
static bool transport_is_suspect(const struct comparison *comparison)
{
    return messages_took_longer(comparison) && !has_cause(comparison, "slow-");
}

static void tcp_within_host(struct comparison *comparison)
{
    const struct run *fast = comparison->fast, *slow = comparison->slow;
    if (!transport_is_suspect(comparison) || !slow->traffic.tcp_within || !fast->traffic.is_known ||
        fast->traffic.tcp_within || fast->ranks.count <= fast->overview.hosts)
        return;
    struct slow_cause *cause = add(comparison, "tcp-within-host", true);
    cause->summary = "ranks on the same host used TCP in place of shared memory";
    cause->evidence = WORDS("they sent each other %s by TCP, against %s in %s",
                            bytes_in_words(slow->traffic.local_bytes).text,
                            bytes_in_words(fast->traffic.local_bytes).text, fast->name);
    cause->hint = "let MPI use shared memory: look at `--mca btl`, UCX_TLS or FI_PROVIDER, and at "
                  "whether the ranks share /dev/shm.";
}

/* Ranks that take turns to be slow also make all wait. Then the time outside MPI grows too. */
static bool link_was_slow(const struct comparison *comparison)
{
    const struct run *fast = comparison->fast, *slow = comparison->slow;
    return slow->traffic.tcp_between && fast->traffic.tcp_between && GREW_BY(traffic.busy, MUCH) &&
           !GREW_BY(outside, MOST / fmin((double)slow->ranks.count, 8)) &&
           !comparison->causes.count;
}

static void network(struct comparison *comparison)
{
    const struct run *fast = comparison->fast, *slow = comparison->slow;
    const struct difference *interface = difference_named(comparison, "interface");
    if (!transport_is_suspect(comparison) || slow->overview.hosts < 2)
        return;
    struct slow_cause cause = { .likely = true, .evidence = traffic_words(comparison, slow) };
    if (fast->overview.hosts > 1 && fast->traffic.has_fabric && !fast->traffic.tcp_between &&
        slow->traffic.tcp_between) {
        cause.rule = "tcp-between-hosts";
        cause.summary =
            WORDS("messages between hosts went by TCP, and not by the fabric as in %s", fast->name);
        cause.hint = "look at MPI's choice of transport, the state of the ports (`ibstat`) and the "
                     "limit on locked memory.";
    } else if (interface && slow->traffic.tcp_between && fast->traffic.tcp_between) {
        cause.rule = "interface";
        cause.summary = WORDS("messages between hosts went over %s, and in %s over %s",
                              value_in(comparison, interface, slow), fast->name,
                              value_in(comparison, interface, fast));
        cause.hint =
            "name the faster interface, as with `--mca btl_tcp_if_include` or UCX_NET_DEVICES.";
    } else if (slow->overview.hosts > fast->overview.hosts) {
        cause.rule = "more-hosts";
        cause.likely = fast->overview.hosts == 1 || GREW_BY(for_other_hosts, MUCH);
        cause.summary = WORDS("messages crossed the network between %zu hosts, where %s ran on %zu",
                              slow->overview.hosts, fast->name, fast->overview.hosts);
        cause.hint =
            slow->traffic.tcp_between
                ? "TCP is far slower than shared memory. Use the cluster's fast network if it has "
                  "one, or keep ranks that talk much on one host."
                : "keep ranks that talk much on one host, or send fewer and larger messages.";
    } else if (link_was_slow(comparison)) {
        cause.rule = "slow-link";
        cause.summary = WORDS("the network was slower: a connection from %s had data under way for "
                              "%s, against %s in %s",
                              slow->traffic.busiest->host, human_duration(slow->traffic.busy).text,
                              human_duration(fast->traffic.busy).text, fast->name);
        cause.hint = "test the link between these hosts: its speed (`ethtool`), its errors, and "
                     "who else uses it.";
    } else {
        return;
    }
    if (cause.evidence && traffic_words(comparison, fast))
        cause.evidence = WORDS("%s; %s", cause.evidence, traffic_words(comparison, fast));
    ARRAY_PUSH(&comparison->causes, cause);
}

static void fewer_cores(struct comparison *comparison)
{
    const struct run *fast = comparison->fast, *slow = comparison->slow;
    if (comparison->causes.count || !GREW_BY(outside, MOST) || slow->cores < 1 ||
        !accounts_for(comparison, (double)fast->cores / slow->cores))
        return;
    add(comparison, "fewer-cores", true)->summary =
        WORDS("it computed on %d core%s, and %s on %d", slow->cores,
              human_plural((uint64_t)slow->cores), fast->name, fast->cores);
}

static void busy_hosts(struct comparison *comparison)
{
    const struct run *fast = comparison->fast, *slow = comparison->slow;
    if (comparison->causes.count || fast->queued < 0 ||
        slow->queued - fast->queued < CROWDED_SHARE ||
        !accounts_for(comparison, (1 - fast->queued) / fmax(1 - slow->queued, 0.01)))
        return;
    struct slow_cause *cause = add(comparison, "busy-host", true);
    cause->summary = queueing_words(comparison);
    cause->hint = "something else used their cores: another job, or threads that a library starts. "
                  "A quota on processor time has the same effect.";
}

/* With nothing measured to blame, a change is named only if it bears on where the time went. */
static void changed_settings(struct comparison *comparison)
{
    bool in_mpi = GREW_BY(in_mpi, MOST), outside = GREW_BY(outside, MOST);
    struct strbuf names = { 0 };
    size_t count = 0;
    for (size_t i = 0; i < comparison->differences.count; i++) {
        const struct difference *row = &comparison->differences.items[i];
        if (row->subject == OF_LAYOUT || !(row->subject == OF_MPI ? in_mpi : outside) ||
            ++count > 3)
            continue;
        strbuf_printf(&names, "%s%s (%s, against %s)", names.length ? ", " : "", row->name,
                      value_in(comparison, row, comparison->slow),
                      value_in(comparison, row, comparison->fast));
    }
    if (count && !comparison->causes.count) {
        struct slow_cause *cause = add(comparison, "settings", false);
        cause->summary =
            WORDS("the extra time was %s MPI, and the runs differ in %s%s",
                  in_mpi ? "in" : "outside", strbuf_text(&names), count > 3 ? " and more" : "");
        cause->hint = "undo one difference at a time, and compare again.";
    }
    strbuf_free(&names);
}

void slow_causes_find(struct comparison *comparison)
{
    static void (*const rules[])(struct comparison *) = {
        slow_start,      more_work, crowded_cores, slow_ranks, slow_files,
        tcp_within_host, network,   fewer_cores,   busy_hosts, changed_settings,
    };
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        rules[i](comparison);
}
