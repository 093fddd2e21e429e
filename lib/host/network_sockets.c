#include "host/facts.h"

#include "host/traffic.h"
#include "record/tables/log.h"
#include "system/libc.h"

#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { SOCKETS_LOGGED_MAX = 16 };

struct connection {
    char local[INET6_ADDRSTRLEN];
    char remote[INET6_ADDRSTRLEN];
    struct tcp_info info;
    int unsent; /* bytes that the peer has not acknowledged, whether sent or not */
    int unread;
};

struct sockets {
    int total;
    int troubled;
    int kept;
    struct connection connections[SOCKETS_LOGGED_MAX];
};

static bool read_connection(int fd, struct connection *connection)
{
    struct sockaddr_storage address;
    socklen_t size = sizeof connection->info;
    if (libc.getsockopt(fd, IPPROTO_TCP, TCP_INFO, &connection->info, &size) != 0 ||
        connection->info.tcpi_state == TCP_LISTEN)
        return false;
    size = sizeof address;
    if (libc.getsockname(fd, (struct sockaddr *)&address, &size) != 0 ||
        !network_address_text((struct sockaddr *)&address, connection->local))
        return false;
    /* Unlike getpeername, this works while connecting. It wants the address's exact size. */
    if (libc.getsockopt(fd, SOL_SOCKET, SO_PEERNAME, &address, &size) != 0 ||
        !network_address_text((struct sockaddr *)&address, connection->remote))
        return false;
    libc.ioctl(fd, SIOCOUTQ, &connection->unsent);
    libc.ioctl(fd, SIOCINQ, &connection->unread);
    return true;
}

static int trouble_of(const struct connection *connection)
{
    if (connection->info.tcpi_retransmits || connection->info.tcpi_probes)
        return 2;
    return connection->info.tcpi_state != TCP_ESTABLISHED || connection->unsent ||
           connection->unread;
}

/* Keeps the list sorted, worst first. */
static void count_connection(struct sockets *sockets, const struct connection *connection)
{
    int trouble = trouble_of(connection);
    sockets->total++;
    sockets->troubled += trouble > 0;
    int at = sockets->kept;
    sockets->kept += sockets->kept < SOCKETS_LOGGED_MAX;
    for (; at > 0 && trouble_of(&sockets->connections[at - 1]) < trouble; at--) {
        if (at < SOCKETS_LOGGED_MAX)
            sockets->connections[at] = sockets->connections[at - 1];
    }
    if (at < SOCKETS_LOGGED_MAX)
        sockets->connections[at] = *connection;
}

static const char *state_name(uint8_t state)
{
    if (state == TCP_SYN_SENT || state == TCP_SYN_RECV)
        return "connecting";
    if (state == TCP_CLOSE_WAIT)
        return "closed-by-peer";
    return state == TCP_ESTABLISHED ? "established" : "closed";
}

static void log_connection(const struct connection *connection)
{
    struct event event;
    event_begin(&event, EVENT_socket);
    event_add_text(&event, FIELD_local, connection->local);
    event_add_text(&event, FIELD_remote, connection->remote);
    event_add_text(&event, FIELD_state, state_name(connection->info.tcpi_state));
    event_add_int(&event, FIELD_retransmits, connection->info.tcpi_retransmits);
    event_add_int(&event, FIELD_probes, connection->info.tcpi_probes);
    event_add_int(&event, FIELD_backoff, connection->info.tcpi_backoff);
    event_add_int(&event, FIELD_unsent, connection->unsent);
    event_add_int(&event, FIELD_unread, connection->unread);
    log_append(&event);
}

static void count_socket(const char *target, int socket, void *sockets)
{
    struct connection connection = { 0 };
    (void)target;
    if (socket >= 0 && read_connection(socket, &connection))
        count_connection(sockets, &connection);
}

void network_log_sockets(void)
{
    struct sockets sockets = { 0 };
    if (!traffic_visit_descriptors(count_socket, &sockets))
        return;

    struct event event;
    event_begin(&event, EVENT_sockets);
    event_add_int(&event, FIELD_count, sockets.total);
    event_add_int(&event, FIELD_troubled, sockets.troubled);
    log_append(&event);
    for (int i = 0; i < sockets.kept; i++)
        log_connection(&sockets.connections[i]);
}
