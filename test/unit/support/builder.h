/* Makes job models with no files and no MPI. It writes states and logs in memory, as ranks would,
 * and hands them to the real loader.
 *
 *     struct builder *b = builder_create(2);
 *     uint64_t line = builder_site(b, "main", "main.c", 14);
 *     builder_enter(b, 0, (struct state_call){ .call = CALL_Recv, .peer = 1, .site = line });
 *     struct job *job = builder_job(b);
 *     ...
 *     builder_destroy(b);
 *
 * A new rank is past MPI_Init, outside MPI, and has been quiet for BUILDER_IDLE_SECONDS, which is
 * past its timeout. Its heartbeat is still, as after SIGKILL. Whatever has no function here is set
 * through builder_state. Ranks are numbered on through all worlds; peers are ranks of the world. */
#ifndef MPIWHY_TEST_BUILDER_H
#define MPIWHY_TEST_BUILDER_H

#include "model/job.h"

enum {
    BUILDER_WORLD = 1, /* the id of the launched world's MPI_COMM_WORLD; the next world's is 2 */
    BUILDER_IDLE_SECONDS = 10,
    BUILDER_TIMEOUT_SECONDS = 5,
};

struct builder;

struct builder *builder_create(int size);
/* Also destroys the last job. */
void builder_destroy(struct builder *builder);

/* Adds a world spawned by world `parent`, and returns the number of its first rank. */
int builder_spawn(struct builder *builder, int parent, int size, uint64_t parent_comm);

/* Loads what has been built so far, and destroys the job returned before. Histories are fetched
 * from the builder, so finish with a job before building on. Fails the test if a state is invalid.
 */
struct job *builder_job(struct builder *builder);

/* The same for files that were spoilt on purpose. NULL if none can be read. */
struct job *builder_spoilt_job(struct builder *builder);

struct state *builder_state(struct builder *builder, int rank);

/* An address that means this line on every rank. A ".py" or ".f90" file sets the language, and a
 * function "MPI_..." or "__libc_..." is not the user's. */
uint64_t builder_site(struct builder *builder, const char *function, const char *file, int line);

/* Makes the rank a member: `team` needs an id, rank and size, and is a communicator by default. */
struct state_team *builder_team(struct builder *builder, int rank, struct state_team team);

/* Calls are made by the thread in this slot from now on, on all ranks; 0 at first. */
void builder_thread(struct builder *builder, uint32_t slot);

/* Enters a call and stays in it, and returns its entry in the ring. A send, receive, probe or
 * collective with no team is on the rank's MPI_COMM_WORLD. A collective is numbered and hashed, a
 * send is tallied, and a nonblocking or persistent call makes a request. */
struct state_call *builder_enter(struct builder *builder, int rank, struct state_call call);

/* Leaves the current call. A blocking receive is tallied, with the peer and tag in its entry. */
void builder_leave(struct builder *builder, int rank);

/* Enters and leaves. Returns the request that the call made, or NULL. */
struct state_request_entry *builder_call(struct builder *builder, int rank, struct state_call call);

/* Enters a Wait, Waitall... on the requests. */
void builder_wait(struct builder *builder, int rank, struct state_call call,
                  struct state_request_entry *const *requests, size_t count);

/* Frees the request, or makes a persistent one idle. A receive is tallied. */
void builder_complete(struct builder *builder, int rank, struct state_request_entry *request);

/* Gives the current thread a stack of builder_site addresses, innermost first. */
struct state_stack *builder_stack(struct builder *builder, int rank, const uint64_t *frames,
                                  size_t depth);

/* Appends "kind key=value ..." to the rank's log. */
void builder_log(struct builder *builder, int rank, const char *format, ...) PRINTF_LIKE(3, 4);

/* The rank has just progressed, and is not quiet. */
void builder_busy(struct builder *builder, int rank);
/* Its heartbeat moves. With `moved`, so do its counters. */
void builder_alive(struct builder *builder, int rank, bool moved);
/* It has returned from MPI_Finalize. */
void builder_finalize(struct builder *builder, int rank);
/* Its record is the last copy of a host that was lost as a whole. */
void builder_copy(struct builder *builder, int rank);
/* It left no state, and unless `keep_log` no log either. */
void builder_lose(struct builder *builder, int rank, bool keep_log);
/* Its state file ends after `size` bytes. */
void builder_cut(struct builder *builder, int rank, size_t size);
/* Its whole log is these bytes, which must outlive the builder. */
void builder_replace_log(struct builder *builder, int rank, const void *bytes, size_t size);

#endif
