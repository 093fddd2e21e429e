/* Tells the log which loaded objects its addresses lie in. */
#ifndef MPIWHY_STACK_OBJECTS_H
#define MPIWHY_STACK_OBJECTS_H

#include <stdint.h>

/* Logs an `object` event for the executable or library that holds `address`, unless that was done
 * before. Script addresses and addresses in no object are ignored. Any thread may call it;
 * async-signal-safe; keeps errno. */
void objects_note(uint64_t address);

/* Adds `build-id` and `path` of the object that holds `address`, if any. May change errno. */
struct event;
void objects_describe(struct event *event, uint64_t address);

#endif
