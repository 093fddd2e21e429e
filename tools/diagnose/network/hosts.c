#include "diagnose/network/hosts.h"

#include "model/events.h"

#include <string.h>

static void add_rank(struct hosts *hosts, const struct rank *rank)
{
    size_t index;
    if (!map_get_index(&hosts->by_name, (uintptr_t)rank->host, &index)) {
        index = hosts->list.count;
        map_put_index(&hosts->by_name, (uintptr_t)rank->host, index);
        ARRAY_PUSH(&hosts->list, (struct host){ rank, 0 });
    }
    struct host *host = &hosts->list.items[index];
    host->rank_count++;
    if (host->rank->event_count == 0)
        host->rank = rank;
}

void hosts_gather(struct hosts *hosts, const struct job *job)
{
    *hosts = (struct hosts){ 0 };
    JOB_FOR_EACH_RANK (rank, job) {
        if (rank->host[0])
            add_rank(hosts, rank);
    }
}

void hosts_free(struct hosts *hosts)
{
    ARRAY_FREE(&hosts->list);
    map_free(&hosts->by_name);
}

const struct job_event *rank_interface(const struct rank *rank, const char *address)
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
