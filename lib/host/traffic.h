/* By which way the rank's messages go, as its descriptors show it. May change errno. */
#ifndef MPIWHY_HOST_TRAFFIC_H
#define MPIWHY_HOST_TRAFFIC_H

#include "format/event.h"

/* `target` is the start of what /proc calls the descriptor. `socket` is one that the calling thread
 * can use meanwhile, or -1 for anything but a socket. */
typedef void traffic_visitor(const char *target, int socket, void *context);

/* False if the descriptors cannot be listed. */
bool traffic_visit_descriptors(traffic_visitor *visit, void *context);

/* Adds the fields of a `usage` event that are about the network. */
void traffic_describe(struct event *event);

#endif
