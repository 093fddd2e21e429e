/* Hooks that give each new communicator an id which all its members work out alike, without a
 * message. */
#ifndef MPIWHY_WRAP_COMMUNICATORS_H
#define MPIWHY_WRAP_COMMUNICATORS_H

#include "wrap/teams.h"

/* After MPI_Init: records its communicators, and the parent of a spawned world. `parent_id` is 0 if
 * it is not known. */
void comms_start(const struct frame *frame, uint64_t parent_id);

/* Adds the rank and the sizes to `facts`, and puts the communicator on record. */
struct team *comm_register(const struct frame *frame, MPI_Comm comm, struct state_team facts);

/* The id is the parent's, its count of creations and, where one call can make several, the first
 * member. */
void comm_copied(struct frame *frame, const MPI_Comm *made);
void comm_derived(struct frame *frame, MPI_Comm parent, const MPI_Comm *made);
void comm_merged(struct frame *frame, const MPI_Comm *made);

/* MPI_Comm_create_group: the members, the tag and a count of its own, as the others never call. */
void comm_from_members(struct frame *frame, MPI_Comm comm, MPI_Group members, int tag);
void comm_from_members_made(struct frame *frame, const MPI_Comm *made);

/* The calls that make a communicator from a group: likewise, with the string as the tag. */
void comm_from_group(struct frame *frame, MPI_Group members, const char *tag);
void comm_groups_bridged(struct frame *frame, const MPI_Comm *made);
/* Does for it what MPI_COMM_WORLD would have passed on. */
void comm_without_parent(struct frame *frame, const MPI_Comm *made);

/* How many times `key` has come before. */
uint64_t count_occurrence(uint64_t key);

/* MPI_Intercomm_create: the two teams in either order, and a count for that pair. */
void comm_bridged(struct frame *frame, const MPI_Comm *made);
/* Accept, connect and join: an id of this side's own, which merge joins with the other's. */
void comm_connected(struct frame *frame, const MPI_Comm *made);

void comm_release(struct frame *frame, const MPI_Comm *comm);

/* Hooks that carry the preload and the job's identity into a spawned world, and log the spawn. */
void spawn_begin(struct frame *frame, const char *command, int processes, MPI_Info *info, int root,
                 MPI_Comm comm);
void spawn_begin_multiple(struct frame *frame, int count, char **commands, const int *processes,
                          const MPI_Info **infos, int root, MPI_Comm comm);
void spawn_end(struct frame *frame, const MPI_Comm *made);

#endif
