#include "diagnose/setup/environment.h"

#include "base/human.h"
#include "diagnose/network/hosts.h"
#include "model/events.h"
#include "model/rank_facts.h"

#include <inttypes.h>
#include <string.h>

enum { LOCKED_BYTES_NEEDED = 128 << 20, MEMORY_TOLERANCE = 10 /* a tenth */ };

static struct finding *add_note(struct findings *findings, enum layer layer)
{
    return findings_add(findings, KIND_ENVIRONMENT, SEVERITY_NOTE, layer);
}

static bool is_said(const struct findings *findings, const char *text)
{
    for (size_t i = 0; i < findings->list.count; i++) {
        const struct finding *finding = findings->list.items[i];
        for (size_t line = 0; line < finding->evidence.count; line++) {
            if (strcmp(finding->evidence.items[line], text) == 0)
                return true;
        }
    }
    return false;
}

/* A hang that rests on messages which may never have arrived is in doubt. */
static bool has_doubtful_hang(const struct findings *findings)
{
    for (size_t i = 0; i < findings->list.count; i++) {
        const struct finding *finding = findings->list.items[i];
        if (finding->severity == SEVERITY_ERROR && finding->layer == LAYER_UNKNOWN)
            return true;
    }
    return false;
}

static void check_addresses(const struct hosts *hosts, struct findings *findings)
{
    struct shared_address shared;
    if (!shared_address_find(hosts, &findings->arena, &shared))
        return;
    const char *text = shared_address_text(&shared, &findings->arena);
    if (is_said(findings, text))
        return;
    bool suspect = has_doubtful_hang(findings) && shared_address_harms(shared.rank);
    struct finding *finding = add_note(findings, LAYER_NETWORK);
    finding->severity = suspect ? SEVERITY_WARNING : SEVERITY_NOTE;
    finding_summary(finding, "%s", text);
    shared_address_hint(&shared, "", finding);
}

static int64_t cpus_of(const struct rank *rank)
{
    return rank_fact_number(rank, EVENT_host, FIELD_cpus);
}

static uint64_t core_key(const struct rank *rank)
{
    return hash_mix((uintptr_t)rank->host, rank->end->binding.first);
}

static bool is_pinned(const struct rank *rank)
{
    return rank->end->binding.count == 1 && cpus_of(rank) > 1;
}

static const struct host *host_of(const struct hosts *hosts, const struct rank *rank)
{
    size_t index;
    return map_get_index(&hosts->by_name, (uintptr_t)rank->host, &index) ? &hosts->list.items[index]
                                                                         : NULL;
}

static bool is_crowded(const struct host *host)
{
    return host && cpus_of(host->rank) > 0 && host->rank_count > cpus_of(host->rank);
}

static void check_shared_cores(const struct job *job, const struct hosts *hosts,
                               struct findings *findings)
{
    struct map sharers = { 0 };
    struct finding *note = NULL;
    JOB_FOR_EACH_RANK (rank, job) {
        size_t count = 0;
        if (!is_pinned(rank))
            continue;
        map_get_index(&sharers, core_key(rank), &count);
        map_put_index(&sharers, core_key(rank), count + 1);
    }
    JOB_FOR_EACH_RANK (rank, job) {
        size_t count;
        const struct host *host = host_of(hosts, rank);
        /* Where ranks outnumber processors, an even share is the best that binding can do. */
        if (!is_pinned(rank) || !host || !map_get_index(&sharers, core_key(rank), &count) ||
            (int64_t)count - 1 <= (host->rank_count - 1) / cpus_of(rank))
            continue;
        if (!note) {
            note = add_note(findings, LAYER_SYSTEM);
            finding_summary(note,
                            "%zu ranks are bound to one core: processor %" PRIu32 " of the %" PRId64
                            " on %s",
                            count, rank->end->binding.first, cpus_of(rank), rank->host);
            finding_rule(note, "shared-core");
            finding_hint(note,
                         "they take turns on it. Give mpirun %s, and check for a taskset or "
                         "a batch job with one CPU.",
                         rank_uses_open_mpi(rank) ? "`--map-by core` or `--bind-to none`"
                                                  : "`-bind-to none`");
        }
        finding_blame(note, rank);
    }
    map_free(&sharers);
}

static void check_threads_on_one_core(const struct job *job, struct findings *findings)
{
    struct finding *note = NULL;
    JOB_FOR_EACH_RANK (rank, job) {
        int64_t threads =
            is_pinned(rank) ? rank_fact_number(rank, EVENT_variables, FIELD_OMP_NUM_THREADS) : 0;
        if (threads < 2)
            continue;
        if (!note) {
            note = add_note(findings, LAYER_SYSTEM);
            finding_summary(
                note, "ranks with OMP_NUM_THREADS=%" PRId64 " are bound to one core each", threads);
            finding_rule(note, "bound-threads");
            finding_hint(
                note, "give mpirun `%s%" PRId64 "` or `--bind-to none`.",
                rank_uses_open_mpi(rank) ? "--map-by slot:PE=" : "-bind-to core:", threads);
        }
        finding_blame(note, rank);
    }
}

static void check_crowding(const struct job *job, const struct hosts *hosts,
                           struct findings *findings)
{
    const struct host *example = NULL;
    size_t crowded = 0;
    for (size_t i = 0; i < hosts->list.count; i++) {
        if (is_crowded(&hosts->list.items[i]) && crowded++ == 0)
            example = &hosts->list.items[i];
    }
    if (!example)
        return;
    struct finding *note = add_note(findings, LAYER_SYSTEM);
    finding_rule(note, "oversubscribed");
    finding_summary(note, "%s is oversubscribed: %d ranks on %" PRId64 " processor%s",
                    example->rank->host, example->rank_count, cpus_of(example->rank),
                    human_plural(cpus_of(example->rank)));
    if (crowded > 1)
        finding_evidence(note, "%zu of the %zu hosts are", crowded, hosts->list.count);
    if (!rank_fact_number(example->rank, EVENT_variables, FIELD_OMPI_MCA_mpi_yield_when_idle))
        finding_hint(note, "waiting ranks spin and hold up the working ones. Start fewer%s.",
                     rank_uses_open_mpi(example->rank)
                         ? ", or give mpirun `--mca mpi_yield_when_idle 1`"
                         : "");
    JOB_FOR_EACH_RANK (rank, job) {
        if (is_crowded(host_of(hosts, rank)))
            finding_blame(note, rank);
    }
}

struct trait {
    const char *label;
    enum event_kind kind;
    enum field key;
    bool is_bytes;
};

static const char *trait_text(const struct rank *rank, const struct trait *trait,
                              struct arena *arena)
{
    int64_t number = rank_fact_number(rank, trait->kind, trait->key);
    return trait->is_bytes && number > 0 ? arena_strdup(arena, human_bytes(number).text)
                                         : rank_fact(rank, trait->kind, trait->key);
}

static bool differ(const struct rank *a, const struct rank *b, const struct trait *trait)
{
    const char *here = rank_fact(a, trait->kind, trait->key);
    const char *there = rank_fact(b, trait->kind, trait->key);
    int64_t low = rank_fact_number(a, trait->kind, trait->key);
    int64_t high = rank_fact_number(b, trait->kind, trait->key);
    if (trait->is_bytes && low > 0 && high > 0)
        return imaxabs(high - low) > (high > low ? high : low) / MEMORY_TOLERANCE;
    return *here && *there && strcmp(here, there) != 0;
}

static void add_unequal_mtu(const struct rank *a, const struct rank *b, struct strbuf *out)
{
    RANK_FOR_EACH_EVENT (here, a, EVENT_interface) {
        RANK_FOR_EACH_EVENT (there, b, EVENT_interface) {
            if (!out->length &&
                !strcmp(event_text(here, FIELD_name), event_text(there, FIELD_name)) &&
                strcmp(event_text(here, FIELD_mtu), event_text(there, FIELD_mtu)) != 0)
                strbuf_printf(out, "MTU of %s:\t%s on %s\t%s on %s", event_text(here, FIELD_name),
                              event_text(here, FIELD_mtu), a->host, event_text(there, FIELD_mtu),
                              b->host);
        }
    }
}

static void add_difference(struct finding **note, struct findings *findings, const char *text)
{
    if (!*note) {
        *note = add_note(findings, LAYER_SYSTEM);
        finding_summary(*note, "the hosts are not alike");
        finding_rule(*note, "unequal-hosts");
    }
    finding_evidence(*note, "%s", text);
}

static void check_likeness(const struct hosts *hosts, struct findings *findings)
{
    static const struct trait traits[] = {
        { "processors", EVENT_host, FIELD_cpus, false },
        { "memory", EVENT_host, FIELD_memory, true },
        { "architecture", EVENT_host, FIELD_machine, false },
        { "stack limit", EVENT_limits, FIELD_stack, true },
        { "memory limit", EVENT_limits, FIELD_memory, true },
        { "locked-memory limit", EVENT_limits, FIELD_locked, true },
    };
    struct arena *arena = &findings->arena;
    const struct rank *first = hosts->list.items[0].rank;
    struct finding *note = NULL;
    for (const struct trait *trait = traits; trait < traits + COUNT_OF(traits); trait++) {
        size_t i = 1;
        while (i < hosts->list.count && !differ(first, hosts->list.items[i].rank, trait))
            i++;
        if (i == hosts->list.count)
            continue;
        const struct rank *other = hosts->list.items[i].rank;
        add_difference(&note, findings,
                       arena_printf(arena, "%s:\t%s on %s\t%s on %s", trait->label,
                                    trait_text(first, trait, arena), first->host,
                                    trait_text(other, trait, arena), other->host));
    }
    struct strbuf mtu = { 0 };
    for (size_t i = 1; i < hosts->list.count && !mtu.length; i++)
        add_unequal_mtu(first, hosts->list.items[i].rank, &mtu);
    if (mtu.length) {
        add_difference(&note, findings, strbuf_text(&mtu));
        finding_hint(note, "with unequal MTUs large messages can be lost: have them made equal.");
    }
    strbuf_free(&mtu);
}

static void check_locked_memory(const struct hosts *hosts, struct findings *findings)
{
    for (size_t i = 0; hosts->list.count > 1 && i < hosts->list.count; i++) {
        const struct rank *rank = hosts->list.items[i].rank;
        int64_t limit = rank_fact_number(rank, EVENT_limits, FIELD_locked);
        if (limit <= 0 || limit >= LOCKED_BYTES_NEEDED || !rank_event(rank, EVENT_ib_port, NULL))
            continue;
        struct finding *note = add_note(findings, LAYER_SYSTEM);
        finding_summary(note, "%s has InfiniBand, but a rank may lock only %s of memory",
                        rank->host, human_bytes(limit).text);
        finding_rule(note, "locked-memory-limit");
        return;
    }
}

void diagnose_environment(const struct job *job, struct findings *findings)
{
    struct hosts hosts;
    hosts_gather(&hosts, job);
    if (hosts.list.count > 0) {
        check_addresses(&hosts, findings);
        check_shared_cores(job, &hosts, findings);
        check_threads_on_one_core(job, findings);
        check_crowding(job, &hosts, findings);
        check_likeness(&hosts, findings);
        check_locked_memory(&hosts, findings);
    }
    hosts_free(&hosts);
}
