#include "host/traffic.h"

#include "format/ascii.h"
#include "host/facts.h"
#include "system/descriptors.h"
#include "system/libc.h"

#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>

/* The kernel's struct tcp_info, of which libc declares only the start. An older kernel fills in
 * less: the bytes came with Linux 4.1, and the times with 4.10. */
struct tcp_counters {
    char start[120];
    uint64_t bytes_acked;
    char middle[40];
    uint64_t busy_us, receiver_limited_us;
};

struct traffic {
    uint64_t local_bytes, remote_bytes, most_bytes, longest_busy_us;
    char address[INET6_ADDRSTRLEN]; /* of the connection with `most_bytes` */
    bool has_fabric, is_uncounted;
};

/* Only a socket is borrowed: giving back a file would flush it, on storage that may be hung. */
bool traffic_visit_descriptors(traffic_visitor *visit, void *context)
{
    DIR *descriptors = libc.opendir("/proc/self/fd");
    if (!descriptors)
        return false;
    for (const struct dirent *entry; (entry = libc.readdir(descriptors));) {
        char target[32] = "";
        libc.readlinkat(libc.dirfd(descriptors), entry->d_name, target, sizeof target - 1);
        int socket =
            text_starts_with(target, "socket:") ? descriptors_borrow(atoi(entry->d_name)) : -1;
        visit(target, socket, context);
        if (socket >= 0)
            descriptors_give_back(socket);
    }
    libc.closedir(descriptors);
    return true;
}

/* False for a connection within this host. */
static bool find_own_address(int socket, char own[INET6_ADDRSTRLEN])
{
    struct sockaddr_storage address;
    socklen_t size = sizeof address;
    char other[INET6_ADDRSTRLEN];
    return libc.getsockname(socket, (struct sockaddr *)&address, &size) == 0 &&
           network_address_text((struct sockaddr *)&address, own) &&
           libc.getsockopt(socket, SOL_SOCKET, SO_PEERNAME, &address, &size) == 0 &&
           network_address_text((struct sockaddr *)&address, other) && strcmp(own, other) != 0;
}

static void count_descriptor(const char *target, int socket, void *context)
{
    struct traffic *traffic = context;
    struct tcp_counters counters = { 0 };
    socklen_t size = sizeof counters;
    char address[INET6_ADDRSTRLEN];

    traffic->has_fabric |= text_starts_with(target, "/dev/infiniband/uverbs") ||
                           text_starts_with(target, "/dev/cxi") ||
                           text_starts_with(target, "/dev/hfi1");
    if (socket < 0 || libc.getsockopt(socket, IPPROTO_TCP, TCP_INFO, &counters, &size) != 0)
        return;
    traffic->is_uncounted |= size < offsetof(struct tcp_counters, middle);
    if (!find_own_address(socket, address)) {
        traffic->local_bytes += counters.bytes_acked;
        return;
    }
    traffic->remote_bytes += counters.bytes_acked;
    /* A receiver that does not read is no fault of the link's. */
    if (counters.busy_us > counters.receiver_limited_us + traffic->longest_busy_us)
        traffic->longest_busy_us = counters.busy_us - counters.receiver_limited_us;
    if (counters.bytes_acked > traffic->most_bytes) {
        traffic->most_bytes = counters.bytes_acked;
        memcpy(traffic->address, address, sizeof address);
    }
}

void traffic_describe(struct event *event)
{
    struct traffic traffic = { 0 };
    if (!traffic_visit_descriptors(count_descriptor, &traffic) || traffic.is_uncounted)
        return;
    event_add_int(event, FIELD_tcp_local, (int64_t)traffic.local_bytes);
    if (traffic.remote_bytes) {
        event_add_int(event, FIELD_tcp_remote, (int64_t)traffic.remote_bytes);
        event_add_int(event, FIELD_busy_ms, (int64_t)(traffic.longest_busy_us / 1000));
        event_add_text(event, FIELD_address, traffic.address);
    }
    if (traffic.has_fabric)
        event_add_int(event, FIELD_fabric, 1);
}
