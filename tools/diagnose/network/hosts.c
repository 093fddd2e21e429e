#include "diagnose/network/hosts.h"

#include "model/events.h"
#include "model/rank_facts.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>

enum { NAMES_MAX_BYTES = 200 };

void hosts_gather(struct hosts *hosts, const struct job *job)
{
    *hosts = (struct hosts){ 0 };
    JOB_FOR_EACH_RANK (rank, job) {
        if (!rank->host[0])
            continue;
        size_t index = map_number(&hosts->by_name, (uintptr_t)rank->host);
        if (index == hosts->list.count)
            ARRAY_PUSH(&hosts->list, (struct host){ rank, 0 });
        map_put_index(&hosts->by_name, (uintptr_t)rank->host, index);
        struct host *host = &hosts->list.items[index];
        host->rank_count++;
        if (host->rank->fact_count == 0)
            host->rank = rank;
    }
}

void hosts_free(struct hosts *hosts)
{
    ARRAY_FREE(&hosts->list);
    map_free(&hosts->by_name);
}

/* The rank's `interface` event with this address, or NULL. */
static const struct job_event *rank_interface(const struct rank *rank, const char *address)
{
    RANK_FOR_EACH_EVENT (interface, rank, EVENT_interface) {
        if (strcmp(event_text(interface, FIELD_address), address) == 0)
            return interface;
    }
    return NULL;
}

const char *hosts_owner_of(const struct hosts *hosts, const char *address)
{
    for (size_t i = 0; i < hosts->list.count; i++) {
        if (rank_interface(hosts->list.items[i].rank, address))
            return hosts->list.items[i].rank->host;
    }
    return NULL;
}

static const char *setting(const struct rank *rank, enum field name)
{
    return rank_fact(rank, EVENT_variables, name);
}

static bool subnet_has(const char *subnet, const char *address)
{
    char base[INET_ADDRSTRLEN];
    struct in_addr network;
    struct in_addr host;
    size_t length = strcspn(subnet, "/,");
    if (subnet[length] != '/' || length >= sizeof base)
        return false;
    snprintf(base, sizeof base, "%.*s", (int)length, subnet);
    long bits = strtol(subnet + length + 1, NULL, 10);
    return bits > 0 && bits <= 32 && inet_pton(AF_INET, base, &network) == 1 &&
           inet_pton(AF_INET, address, &host) == 1 &&
           ntohl(network.s_addr ^ host.s_addr) >> (32 - bits) == 0;
}

/* `list` is as Open MPI takes it: names and subnets, with commas between. */
static bool list_has(const char *list, const char *name, const char *address)
{
    for (const char *item = list; *item; item += strspn(item, ", ")) {
        size_t length = strcspn(item, ", ");
        if ((length == strlen(name) && strncmp(item, name, length) == 0) ||
            subnet_has(item, address))
            return true;
        item += length;
    }
    return false;
}

static bool is_allowed(const struct rank *rank, const struct job_event *interface)
{
    const char *name = event_text(interface, FIELD_name);
    const char *address = event_text(interface, FIELD_address);
    const char *included = setting(rank, FIELD_OMPI_MCA_btl_tcp_if_include);
    return *included ? list_has(included, name, address)
                     : !list_has(setting(rank, FIELD_OMPI_MCA_btl_tcp_if_exclude), name, address);
}

bool shared_address_between(const struct rank *a, const struct rank *b)
{
    if (a->host == b->host)
        return false;
    RANK_FOR_EACH_EVENT (interface, a, EVENT_interface) {
        if (rank_interface(b, event_text(interface, FIELD_address)) && is_allowed(a, interface))
            return true;
    }
    return false;
}

bool shared_address_harms(const struct rank *rank)
{
    const char *pml = setting(rank, FIELD_OMPI_MCA_pml);
    const char *btl = setting(rank, FIELD_OMPI_MCA_btl);
    bool names_tcp = strstr(btl, "tcp");
    if (!rank_uses_open_mpi(rank) || strcmp(pml, "ucx") == 0 || strcmp(pml, "cm") == 0)
        return false;
    if (*btl && (btl[0] == '^') == names_tcp)
        return false;
    RANK_FOR_EACH_EVENT (port, rank, EVENT_ib_port) {
        if (strcmp(event_text(port, FIELD_state), "ACTIVE") == 0)
            return names_tcp && strcmp(pml, "ob1") == 0;
    }
    return true;
}

static void add_clash(struct shared_address *shared, struct strbuf *names, const struct rank *first,
                      const struct rank *rank, const struct job_event *interface)
{
    const char *address = event_text(interface, FIELD_address);
    const struct job_event *ends[] = { rank_interface(first, address), interface };
    if (!shared->rank)
        *shared = (struct shared_address){ first, ends[0], rank->host, 1, NULL };
    shared->host_count += strcmp(address, event_text(shared->interface, FIELD_address)) == 0;
    for (size_t i = 0; i < COUNT_OF(ends) && names->length < NAMES_MAX_BYTES; i++) {
        const char *name = event_text(ends[i], FIELD_name);
        if (!list_has(strbuf_text(names), name, ""))
            strbuf_printf(names, "%s%s", names->length ? "," : "", name);
    }
}

bool shared_address_find(const struct hosts *hosts, struct arena *arena,
                         struct shared_address *shared)
{
    struct map owners = { 0 };
    struct strbuf names = { 0 };

    *shared = (struct shared_address){ 0 };
    for (size_t i = 0; i < hosts->list.count; i++) {
        const struct rank *rank = hosts->list.items[i].rank;
        RANK_FOR_EACH_EVENT (interface, rank, EVENT_interface) {
            const char *address = event_text(interface, FIELD_address);
            if (!is_allowed(rank, interface))
                continue;
            void **owner = map_slot(&owners, hash_text(0, address));
            if (!*owner)
                *owner = (void *)rank;
            else if (*owner != rank && rank_interface(*owner, address))
                add_clash(shared, &names, *owner, rank, interface);
        }
    }
    map_free(&owners);
    shared->names = strbuf_finish(&names, arena);
    return shared->rank;
}

const char *shared_address_text(const struct shared_address *shared, struct arena *arena)
{
    const char *hosts = shared->host_count > 2
                            ? arena_printf(arena, "%zu hosts, among them", shared->host_count)
                            : "both";
    return arena_printf(arena, "%s has the address %s on %s %s and %s",
                        event_text(shared->interface, FIELD_name),
                        event_text(shared->interface, FIELD_address), hosts, shared->rank->host,
                        shared->other_host);
}

void shared_address_hint(const struct shared_address *shared, const char *said,
                         struct finding *finding)
{
    const char *excluded = setting(shared->rank, FIELD_OMPI_MCA_btl_tcp_if_exclude);
    finding_rule(finding, "shared-address");
    if (strstr(said, "UCX"))
        finding_hint(finding, "set UCX_NET_DEVICES to the interface that joins the hosts, not %s.",
                     shared->names);
    else if (*rank_fact(shared->rank, EVENT_mpi, FIELD_version) &&
             !rank_uses_open_mpi(shared->rank))
        finding_hint(finding,
                     "if the job hangs between hosts, name an interface other than %s, with "
                     "`mpirun -iface`, UCX_NET_DEVICES or FI_TCP_IFACE.",
                     shared->names);
    else if (*setting(shared->rank, FIELD_OMPI_MCA_btl_tcp_if_include))
        finding_hint(finding, "take %s out of btl_tcp_if_include.", shared->names);
    else if (!*rank_fact(shared->rank, EVENT_mpi, FIELD_version) ||
             shared_address_harms(shared->rank))
        finding_hint(finding,
                     "Open MPI's TCP transport tries to reach the other host at that address, and "
                     "reaches its own. Give mpirun `--mca btl_tcp_if_exclude %s,%s`.",
                     shared->names, *excluded ? excluded : "lo");
}
