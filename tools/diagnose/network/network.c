#include "diagnose/network/network.h"

#include "base/human.h"
#include "diagnose/network/hosts.h"
#include "model/events.h"

#include <string.h>

enum {
    LINES_MAX = 4,             /* of each sort of evidence */
    REPEATS_OF_NOTE = 2,       /* one retransmission is everyday life */
    SMALL_PACKET_BYTES = 1280, /* passes whatever the MTU */
};

/* What the ranks of one finding show. */
struct inquiry {
    struct finding *finding;
    struct hosts hosts;
    struct map hosts_seen;
    const char *from; /* the hosts of the first bad connection */
    const char *to;
    const char *suspects; /* what that connection's state points to */
    int bad_sockets, bad_ports, blocked_sockets, counters, looks;
    int64_t sockets;
};

/* The events from the rank's latest look at its network, if that was in its present stall. */
static const struct job_event *latest_look(const struct rank *rank)
{
    const struct job_event *look = rank_last_event(rank, EVENT_sockets);
    int64_t progress_ms = (int64_t)rank->watch->progress_tick * STATE_TICK_MS;
    return look && look->elapsed_ms >= progress_ms ? look : NULL;
}

#define LOOK_FOR_EACH(event, rank, look, kind)                                                     \
    for (const struct job_event *(event) = rank_event(rank, kind, look); (event);                  \
         (event) = rank_event(rank, kind, event))

static bool has(const struct job_event *event, enum field key, const char *value)
{
    return strcmp(event_text(event, key), value) == 0;
}

static bool is_unanswered(const struct job_event *socket)
{
    return job_event_int(socket, FIELD_retransmits, 0) >= REPEATS_OF_NOTE ||
           job_event_int(socket, FIELD_probes, 0) >= REPEATS_OF_NOTE ||
           has(socket, FIELD_state, "connecting");
}

/* The same port when the rank started: one that was never up is not the job's. */
static const struct job_event *at_start(const struct rank *rank, enum event_kind kind,
                                        const struct job_event *port)
{
    RANK_FOR_EACH_EVENT (first, rank, kind) {
        if (has(first, FIELD_name, event_text(port, FIELD_name)))
            return first;
    }
    return port;
}

static bool lost_carrier(const struct rank *rank, const struct job_event *port)
{
    return has(port, FIELD_carrier, "0") &&
           has(at_start(rank, EVENT_interface, port), FIELD_carrier, "1");
}

static bool went_down(const struct rank *rank, const struct job_event *port)
{
    return !has(port, FIELD_state, "ACTIVE") &&
           has(at_start(rank, EVENT_ib_port, port), FIELD_state, "ACTIVE");
}

static bool shows_trouble(const struct rank *rank)
{
    const struct job_event *look = latest_look(rank);
    bool trouble = false;
    if (!look)
        return false;
    LOOK_FOR_EACH (socket, rank, look, EVENT_socket)
        trouble |= is_unanswered(socket) || job_event_int(socket, FIELD_retransmits, 0) > 0;
    LOOK_FOR_EACH (port, rank, look, EVENT_port)
        trouble |= lost_carrier(rank, port);
    LOOK_FOR_EACH (port, rank, look, EVENT_ib_port)
        trouble |= went_down(rank, port);
    return trouble;
}

bool network_suspect(const struct job *job, int world, int rank)
{
    const struct world *members = job->worlds.items[world];
    const struct rank *subject = &members->ranks[rank];
    /* Whether ranks are placed in blocks or in turn, one of these is on another host. */
    const int others[] = { 0, members->size > 1, members->size / 2, members->size - 1 };
    size_t i = 0;
    while (i + 1 < COUNT_OF(others) && members->ranks[others[i]].host == subject->host)
        i++;
    return shows_trouble(subject) || (shared_address_between(subject, &members->ranks[others[i]]) &&
                                      shared_address_harms(subject));
}

static void inspect_socket(struct inquiry *inquiry, const struct rank *rank,
                           const struct job_event *socket)
{
    bool unanswered = is_unanswered(socket);
    int64_t unsent = job_event_int(socket, FIELD_unsent, 0);
    if (unanswered ? inquiry->bad_sockets++ >= LINES_MAX
                   : unsent <= 0 || inquiry->blocked_sockets++ >= LINES_MAX)
        return;
    const char *address = event_text(socket, FIELD_remote);
    const char *host = hosts_owner_of(&inquiry->hosts, address);
    struct strbuf text = { 0 };
    strbuf_printf(&text, "rank %d on %s, to %s (%s): ", rank->number, rank->host,
                  host ? host : "another host", address);
    if (has(socket, FIELD_state, "connecting"))
        strbuf_add(&text, "no answer to the request to connect");
    else
        strbuf_printf(&text, "%s %s", human_bytes(unsent < 0 ? 0 : unsent).text,
                      unanswered ? "not acknowledged" : "queued for a peer that is not reading");
    int64_t repeats = job_event_int(socket, FIELD_retransmits, 0);
    if (repeats > 0)
        strbuf_printf(&text, " after %s retransmission%s", human_count(repeats).text,
                      human_plural(repeats));
    else if (unanswered && job_event_int(socket, FIELD_probes, 0) > 0)
        strbuf_add(&text, ", and retransmitted probes get no answer");
    finding_evidence(inquiry->finding, "%s", strbuf_text(&text));
    strbuf_free(&text);
    if (unanswered && !inquiry->from) {
        inquiry->from = rank->host;
        inquiry->to = host ? host : address;
        inquiry->suspects = has(socket, FIELD_state, "connecting") ? "firewalls and routes"
                            : unsent > SMALL_PACKET_BYTES          ? "link and the MTU"
                                                                   : "link";
    }
}

static void add_counters(struct inquiry *inquiry, const struct rank *rank,
                         const struct job_event *port)
{
    struct strbuf text = { 0 };
    for (size_t i = 0; i < port->field_count; i++) {
        const char *key = port->fields[i].key;
        bool counts_errors = strstr(key, "error") || strstr(key, "discards") || strstr(key, "down");
        if (counts_errors && strtoll(port->fields[i].value, NULL, 10) > 0)
            strbuf_printf(&text, "%s%s %s", text.length ? ", " : "", key, port->fields[i].value);
    }
    if (text.length && inquiry->counters++ < LINES_MAX)
        finding_evidence(inquiry->finding, "%s on %s has counted, since its last reset: %s",
                         event_text(port, FIELD_name), rank->host, strbuf_text(&text));
    strbuf_free(&text);
}

static void inspect_ports(struct inquiry *inquiry, const struct rank *rank,
                          const struct job_event *look)
{
    LOOK_FOR_EACH (port, rank, look, EVENT_port) {
        if (lost_carrier(rank, port) && inquiry->bad_ports++ < LINES_MAX)
            finding_evidence(inquiry->finding, "%s on %s has lost its link since the job started",
                             event_text(port, FIELD_name), rank->host);
        add_counters(inquiry, rank, port);
    }
    LOOK_FOR_EACH (port, rank, look, EVENT_ib_port) {
        if (went_down(rank, port) && inquiry->bad_ports++ < LINES_MAX)
            finding_evidence(inquiry->finding,
                             "InfiniBand port %s on %s was ACTIVE when the job started, and is %s",
                             event_text(port, FIELD_name), rank->host,
                             event_text(port, FIELD_state));
        add_counters(inquiry, rank, port);
    }
}

static void inspect_rank(struct inquiry *inquiry, const struct rank *rank)
{
    const struct job_event *look = latest_look(rank);
    if (!look)
        return;
    inquiry->looks++;
    inquiry->sockets += job_event_int(look, FIELD_count, 0) > 0;
    LOOK_FOR_EACH (socket, rank, look, EVENT_socket)
        inspect_socket(inquiry, rank, socket);
    if (!map_get(&inquiry->hosts_seen, (uintptr_t)rank->host)) {
        map_put(&inquiry->hosts_seen, (uintptr_t)rank->host, inquiry);
        inspect_ports(inquiry, rank, look);
    }
}

static bool blame_shared_address(const struct hosts *hosts, struct finding *finding)
{
    struct shared_address shared;
    struct arena *arena = &finding->owner->arena;
    if (!shared_address_find(hosts, arena, &shared) || !shared_address_harms(shared.rank))
        return false;
    finding->layer = LAYER_NETWORK;
    finding_evidence(finding, "%s", shared_address_text(&shared, arena));
    shared_address_hint(&shared, "", finding);
    return true;
}

bool network_blame_setup(const struct job *job, struct finding *finding)
{
    struct hosts hosts;
    hosts_gather(&hosts, job);
    bool blamed = blame_shared_address(&hosts, finding);
    hosts_free(&hosts);
    return blamed;
}

static void blame_link(const struct inquiry *inquiry)
{
    struct finding *finding = inquiry->finding;
    finding->layer = LAYER_NETWORK;
    finding_rule(finding, "link");
    if (!inquiry->from) {
        finding_hint(finding, "have that port's cable and switch checked, and leave the host out "
                              "until then.");
        return;
    }
    if (finding->kind == KIND_TRANSPORT)
        finding_summary(finding, "the calls match, but the network does not deliver from %s to %s",
                        inquiry->from, inquiry->to);
    finding_hint(finding,
                 "%s the %s between "
                 "these hosts checked; `mpiwhy doctor -- mpirun -H %s,%s` tries them alone. The "
                 "job goes on if the link comes back soon.",
                 finding->kind == KIND_TRANSPORT ? "the program is not at fault. Have" : "have",
                 inquiry->suspects, inquiry->from, inquiry->to);
}

static void leave_undecided(const struct inquiry *inquiry)
{
    struct finding *finding = inquiry->finding;
    if (inquiry->hosts.list.count == 1) {
        if (finding->kind == KIND_TRANSPORT)
            finding->layer = LAYER_MPI;
        finding_evidence(finding, "all ranks are on one host, so the network is not involved");
    } else if (inquiry->looks) {
        finding_evidence(finding, "%s, which does not clear the network: %s",
                         inquiry->sockets ? "no TCP connection is retransmitting"
                                          : "these ranks have no TCP connections",
                         inquiry->sockets ? "a link that fails while idle leaves no trace"
                                          : "losses in other transports do not show here");
    }
}

void network_explain(const struct job *job, struct finding *transport)
{
    struct inquiry inquiry = { .finding = transport };
    hosts_gather(&inquiry.hosts, job);
    /* All ranks, since a collective's messages pass through any of its members. */
    if (inquiry.hosts.list.count > 1) {
        JOB_FOR_EACH_RANK (rank, job)
            inspect_rank(&inquiry, rank);
    }
    if (inquiry.bad_sockets || inquiry.bad_ports) {
        blame_link(&inquiry);
    } else if (blame_shared_address(&inquiry.hosts, transport)) {
        if (transport->kind == KIND_TRANSPORT)
            finding_summary(transport, "the calls match, but the messages go to an address that "
                                       "several hosts have");
    } else {
        leave_undecided(&inquiry);
    }
    map_free(&inquiry.hosts_seen);
    hosts_free(&inquiry.hosts);
}
