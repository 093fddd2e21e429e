#include "host/facts.h"

#include "record/tables/log.h"
#include "system/kernel_file.h"
#include "system/libc.h"

#include <arpa/inet.h>
#include <dirent.h>
#include <ifaddrs.h>
#include <linux/if_link.h>
#include <net/if.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define INFINIBAND_FOLDER "/sys/class/infiniband"

enum { ADDRESSES_MAX = 16, PORTS_MAX = 16 };

bool network_address_text(const struct sockaddr *address, char text[INET6_ADDRSTRLEN])
{
    const unsigned char *bytes;
    if (address && address->sa_family == AF_INET) {
        bytes = (const unsigned char *)&((const struct sockaddr_in *)address)->sin_addr;
    } else if (address && address->sa_family == AF_INET6) {
        const struct in6_addr *six = &((const struct sockaddr_in6 *)address)->sin6_addr;
        if (!IN6_IS_ADDR_V4MAPPED(six))
            return !IN6_IS_ADDR_LOOPBACK(six) && !IN6_IS_ADDR_LINKLOCAL(six) &&
                   inet_ntop(AF_INET6, six, text, INET6_ADDRSTRLEN);
        bytes = six->s6_addr + sizeof(struct in6_addr) - sizeof(struct in_addr);
    } else {
        return false;
    }
    return bytes[0] != IN_LOOPBACKNET && inet_ntop(AF_INET, bytes, text, INET6_ADDRSTRLEN);
}

static bool is_in_use(const struct ifaddrs *interface)
{
    return (interface->ifa_flags & (IFF_UP | IFF_LOOPBACK)) == IFF_UP;
}

static void add_mtu(struct event *event, const char *name)
{
    struct ifreq request = { 0 };
    snprintf(request.ifr_name, sizeof request.ifr_name, "%s", name);
    int fd = libc.socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return;
    if (libc.ioctl(fd, SIOCGIFMTU, &request) == 0)
        event_add_int(event, FIELD_mtu, request.ifr_mtu);
    libc.close(fd);
}

static bool log_address(const struct ifaddrs *interface)
{
    char address[INET6_ADDRSTRLEN];
    if (!network_address_text(interface->ifa_addr, address))
        return false;
    struct event event;
    event_begin(&event, EVENT_interface);
    event_add_text(&event, FIELD_name, interface->ifa_name);
    event_add_text(&event, FIELD_address, address);
    if (interface->ifa_addr->sa_family == AF_INET && interface->ifa_netmask) {
        const struct sockaddr_in *mask = (const struct sockaddr_in *)interface->ifa_netmask;
        event_add_int(&event, FIELD_prefix, __builtin_popcount(mask->sin_addr.s_addr));
    }
    add_mtu(&event, interface->ifa_name);
    event_add_int(&event, FIELD_carrier, (interface->ifa_flags & IFF_RUNNING) != 0);
    log_append(&event);
    return true;
}

/* These are the counters of /sys/class/net, which in a container may show another namespace's. */
static bool log_port(const struct ifaddrs *interface)
{
    const struct rtnl_link_stats *counters = interface->ifa_data;
    if (!interface->ifa_addr || interface->ifa_addr->sa_family != AF_PACKET || !counters)
        return false;
    struct event event;
    event_begin(&event, EVENT_port);
    event_add_text(&event, FIELD_name, interface->ifa_name);
    event_add_int(&event, FIELD_carrier, (interface->ifa_flags & IFF_RUNNING) != 0);
    event_add_int(&event, FIELD_rx_errors, counters->rx_errors);
    event_add_int(&event, FIELD_tx_errors, counters->tx_errors);
    event_add_int(&event, FIELD_rx_dropped, counters->rx_dropped);
    event_add_int(&event, FIELD_tx_dropped, counters->tx_dropped);
    log_append(&event);
    return true;
}

static void log_each_interface(bool (*log_one)(const struct ifaddrs *), int limit)
{
    struct ifaddrs *interfaces;
    if (getifaddrs(&interfaces) != 0)
        return;
    for (const struct ifaddrs *next = interfaces; next && limit > 0; next = next->ifa_next)
        limit -= is_in_use(next) && log_one(next);
    freeifaddrs(interfaces);
}

void network_log_interfaces(void)
{
    log_each_interface(log_address, ADDRESSES_MAX);
}

void network_log_ports(void)
{
    log_each_interface(log_port, PORTS_MAX);
}

static void add_infiniband_counters(struct event *event, const char *port)
{
    /* The fields that are counters have the names of the kernel's files. */
    static const enum field fields[] = { FIELDS_OF_ib_port };
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++) {
        char file[NAME_MAX];
        snprintf(file, sizeof file, "counters/%s", field_name(fields[i]));
        int64_t count = kernel_file_number(port, file);
        if (count >= 0)
            event_add_int(event, fields[i], count);
    }
}

static bool log_infiniband_port(const char *device, int number, bool with_counters)
{
    char port[sizeof INFINIBAND_FOLDER + NAME_MAX + 32];
    char text[NAME_MAX + 16];
    struct event event;

    event_begin(&event, EVENT_ib_port);
    snprintf(text, sizeof text, "%s:%d", device, number);
    event_add_text(&event, FIELD_name, text);
    snprintf(port, sizeof port, INFINIBAND_FOLDER "/%s/ports/%d", device, number);
    if (!kernel_file_read(port, "state", text, sizeof text))
        return false;
    const char *blank = strchr(text, ' '); /* "4: ACTIVE" */
    event_add_text(&event, FIELD_state, blank ? blank + 1 : text);
    if (with_counters) {
        if (kernel_file_read(port, "rate", text, sizeof text))
            event_add_text(&event, FIELD_rate, text);
        add_infiniband_counters(&event, port);
    }
    log_append(&event);
    return true;
}

void network_log_infiniband(bool with_counters)
{
    DIR *devices = libc.opendir(INFINIBAND_FOLDER);
    if (!devices)
        return;
    int logged = 0;
    for (const struct dirent *device; (device = libc.readdir(devices));) {
        for (int number = 1; device->d_name[0] != '.' && logged < PORTS_MAX; number++, logged++) {
            if (!log_infiniband_port(device->d_name, number, with_counters))
                break;
        }
    }
    libc.closedir(devices);
}
