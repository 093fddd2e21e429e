#include "site/compare/run.h"

#include "diagnose/diagnose.h"
#include "model/events.h"

#include <math.h>
#include <string.h>

/* A rank's talk with its launcher is a few KiB, and a program may use TCP for ends of its own. */
static const double LEAST_TCP_BYTES = 64 * 1024, LEAST_TCP_PART = 0.01;

enum { CPUS_MAX = 1 << 16, THREADS_MAX = 1000 };

uint64_t part_key(const char *name, const char *call)
{
    return hash_text(hash_text(0, name), call);
}

static struct part *part_named(struct parts *parts, const char *name, const char *call)
{
    size_t number = map_number(&parts->numbers, part_key(name, call));
    if (number == parts->list.count)
        ARRAY_PUSH(&parts->list, (struct part){ name, call, 0, 0, 0 });
    return &parts->list.items[number];
}

static double usage_of(const struct rank *rank, enum field key)
{
    const struct job_event *usage = rank_last_event(rank, EVENT_usage);
    return usage ? (double)job_event_int(usage, key, -1) : -1;
}

/* From the end of MPI_Init to the end of the record. */
static double seconds_since_init(const struct rank *rank)
{
    const struct state_end *end = rank->end;
    uint64_t last = end->ended_ns ? end->ended_ns : end->alive_ns;
    return end->ready_ns && last > end->ready_ns ? (double)(last - end->ready_ns) / 1e9 : 0;
}

static struct rank_time time_of(const struct rank *rank)
{
    struct rank_time time = { rank, seconds_since_init(rank), .cpu = -1, .queued = -1 };
    double measured_ms = usage_of(rank, FIELD_ms), share = 0;
    if (measured_ms >= 0 && rank->summary->stage > STATE_RUNNING)
        time.running = fmin(time.running, measured_ms / 1000);
    if (measured_ms > 0 && usage_of(rank, FIELD_cpu_ms) >= 0) {
        time.cpu = fmin(1, usage_of(rank, FIELD_cpu_ms) / measured_ms);
        time.queued = fmin(1, usage_of(rank, FIELD_queued_ms) / measured_ms);
    }
    rank_mpi_share(rank, &share);
    time.in_mpi = share * time.running;
    time.outside = time.running - time.in_mpi;
    return time;
}

/* Several threads in MPI at once share the rank's time there. */
static double seconds_of_sample(const struct rank_time *time)
{
    double samples = 0;
    RANK_FOR_EACH_SITE (site, time->rank)
        samples += (double)site->samples;
    return samples > 0 ? time->in_mpi / samples : 0;
}

static void add_calls(struct run *run, const struct rank_time *time, double weight)
{
    const struct rank *rank = time->rank;
    double sample = weight * seconds_of_sample(time), unplaced = weight * time->in_mpi;
    RANK_FOR_EACH_SITE (site, rank) {
        enum call_kind kind = call_kind(site->call);
        if ((!site->calls && !site->samples) || kind == CALL_KIND_INIT ||
            kind == CALL_KIND_FINALIZE)
            continue;
        double seconds = sample * (double)site->samples;
        struct part *part = part_named(&run->sites, place_text(rank_user_place(rank, site->site)),
                                       call_name(site->call));
        part->seconds += seconds;
        part->calls += site->calls;
        part->bytes += site->bytes;
        run->calls += call_has(site->call, CALL_POLL) ? 0 : weight * (double)site->calls;
        run->bytes += weight * (double)site->bytes;
        run->in_files += kind == CALL_KIND_FILE ? seconds : 0;
        if (kind == CALL_KIND_FILE || call_has(site->call, CALL_COLLECTIVE)) {
            const char *name = kind == CALL_KIND_FILE ? "(files)" : "(collectives)";
            part_named(&run->peers, name, NULL)->seconds += seconds;
            unplaced -= seconds;
        }
    }
    for (const struct state_peer *peer = rank->peers; peer < rank->peers + rank->peer_count;
         peer++) {
        if (!peer->samples || peer->peer < 0 || peer->peer >= rank->world->size)
            continue;
        const char *host = rank->world->ranks[peer->peer].host;
        double seconds = sample * peer->samples;
        part_named(&run->peers, host == rank->host ? "(the rank's own)" : host, NULL)->seconds +=
            seconds;
        run->for_other_hosts += host == rank->host ? 0 : seconds;
        unplaced -= seconds;
    }
    part_named(&run->peers, "(any source, or not recorded)", NULL)->seconds += fmax(0, unplaced);
}

static void add_times(struct run *run)
{
    double weight = 1.0 / (double)run->ranks.count, measured = 0;
    for (size_t i = 0; i < run->ranks.count; i++) {
        const struct rank_time *time = &run->ranks.items[i];
        double since_init = seconds_since_init(time->rank);
        double whole = fmax(ticks_seconds(time->rank->watch->tick), since_init);
        run->seconds = fmax(run->seconds, whole);
        run->starting += weight * (whole - since_init);
        run->in_mpi += weight * time->in_mpi;
        run->outside += weight * time->outside;
        measured += time->cpu >= 0;
        run->cpu += fmax(0, time->cpu);
        run->queued += fmax(0, time->queued);
        add_calls(run, time, weight);
    }
    run->cpu = measured > 0 ? run->cpu / measured : -1;
    run->queued = measured > 0 ? run->queued / measured : -1;
    run->ending = fmax(0, run->seconds - run->starting - run->in_mpi - run->outside);
    part_named(&run->sites, "outside MPI", NULL)->seconds = run->outside;
    part_named(&run->sites, "in MPI_Init", NULL)->seconds = run->starting;
    part_named(&run->sites, "in MPI_Finalize, or past it", NULL)->seconds = run->ending;
}

static void add_traffic(struct run *run)
{
    struct traffic *traffic = &run->traffic;
    for (size_t i = 0; i < run->ranks.count; i++) {
        const struct rank *rank = run->ranks.items[i].rank;
        double busy = usage_of(rank, FIELD_busy_ms) / 1000;
        traffic->is_known |= usage_of(rank, FIELD_tcp_local) >= 0;
        traffic->has_fabric |= usage_of(rank, FIELD_fabric) > 0;
        traffic->local_bytes += fmax(0, usage_of(rank, FIELD_tcp_local));
        traffic->remote_bytes += fmax(0, usage_of(rank, FIELD_tcp_remote));
        if (busy > traffic->busy) {
            traffic->busy = busy;
            traffic->busiest = rank;
        }
    }
    /* A lone host's ranks may reach each other at another of its addresses. */
    if (run->overview.hosts == 1) {
        traffic->local_bytes += traffic->remote_bytes;
        traffic->remote_bytes = 0;
    }
    double least = fmax(LEAST_TCP_BYTES, LEAST_TCP_PART * run->bytes) * (double)run->ranks.count;
    traffic->tcp_within = run->ranks.count > run->overview.hosts && traffic->local_bytes > least;
    traffic->tcp_between = traffic->remote_bytes > least;
}

struct host_crowd {
    struct crowd all;
    struct rankset cpus;
};

static void join_crowd(struct crowd *crowd, const struct rank *rank)
{
    long threads = strtol(rank_fact(rank, EVENT_variables, FIELD_OMP_NUM_THREADS), NULL, 10);
    crowd->host = rank->host;
    crowd->ranks++;
    crowd->threads += threads < 1 || threads > THREADS_MAX ? 1 : (int)threads;
    crowd->host_cores = (int)(rank_fact_number(rank, EVENT_host, FIELD_cpus) % CPUS_MAX);
}

double run_crowding(const struct run *run)
{
    return run->crowd.cores ? (double)run->crowd.threads / run->crowd.cores : 0;
}

static void consider_crowd(struct run *run, struct crowd crowd, const struct host_crowd *host)
{
    crowd.host_ranks = host->all.ranks;
    if (crowd.cores && (double)crowd.threads / crowd.cores > run_crowding(run))
        run->crowd = crowd;
}

/* Ranks crowd each other if they have the same binding, or if their host has too few cores. */
static void add_crowding(struct run *run)
{
    struct arena *arena = run->job->words;
    struct map hosts = { 0 }, bindings = { 0 };
    for (size_t i = 0; i < run->ranks.count; i++) {
        const struct rank *rank = run->ranks.items[i].rank;
        const char *cpus = rank_fact(rank, EVENT_binding, FIELD_cpus);
        struct host_crowd *host = map_record(&hosts, (uintptr_t)rank->host, arena, sizeof *host);
        struct crowd *crowd =
            map_record(&bindings, hash_text((uintptr_t)rank->host, cpus), arena, sizeof *crowd);
        join_crowd(&host->all, rank);
        join_crowd(crowd, rank);
        crowd->cpus = cpus;
        crowd->cores = (int)(rank->end->binding.count % CPUS_MAX);
        if (crowd->ranks == 1)
            rankset_parse(&host->cpus, cpus);
    }
    for (size_t i = 0; i < bindings.count; i++) {
        const struct crowd *crowd = bindings.entries[i].value;
        consider_crowd(run, *crowd, map_get(&hosts, (uintptr_t)crowd->host));
    }
    for (size_t i = 0; i < hosts.count; i++) {
        struct host_crowd *host = hosts.entries[i].value;
        host->all.cores = (int)(host->cpus.count % CPUS_MAX);
        host->all.cpus = arena_strdup(arena, rankset_brief(&host->cpus).text);
        consider_crowd(run, host->all, host);
        bool is_short = host->all.cores && host->all.cores < host->all.threads;
        run->cores += is_short ? host->all.cores : host->all.threads;
        rankset_free(&host->cpus);
    }
    map_free(&hosts);
    map_free(&bindings);
}

void run_measure(struct run *run, const char *name, const struct job *job)
{
    *run = (struct run){ .name = name, .job = job };
    diagnose(job, &run->findings);
    run->overview = overview_of(job, &run->findings, &(struct render_options){ 0 });
    JOB_FOR_EACH_RANK (rank, job)
        if (rank->life != RANK_NO_STATE)
            ARRAY_PUSH(&run->ranks, time_of(rank));
    if (!run->ranks.count)
        return;
    add_times(run);
    add_traffic(run);
    add_crowding(run);
}

void run_free(struct run *run)
{
    findings_free(&run->findings);
    ARRAY_FREE(&run->ranks);
    ARRAY_FREE(&run->sites.list);
    ARRAY_FREE(&run->peers.list);
    map_free(&run->sites.numbers);
    map_free(&run->peers.numbers);
}

const char *rank_interface(const struct rank *rank)
{
    const struct job_event *usage = rank_last_event(rank, EVENT_usage);
    const char *address = usage ? job_event_text(usage, FIELD_address) : NULL;
    RANK_FOR_EACH_EVENT (interface, rank, EVENT_interface)
        if (address && strcmp(address, event_text(interface, FIELD_address)) == 0)
            return event_text(interface, FIELD_name);
    return NULL;
}
