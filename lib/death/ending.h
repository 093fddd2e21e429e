/* Records how the rank ends: in the state's `struct state_end`, and as an event in the log.
 *
 * The first cause stands: MPI_Abort is not replaced by the exit that it leads to. Every function
 * preserves errno, waits for the keeper when it has recorded an end, and does nothing
 * before ending_start or in a forked child.
 */
#ifndef MPIWHY_DEATH_ENDING_H
#define MPIWHY_DEATH_ENDING_H

#include "format/state_end.h"
#include "front/signals.h"

#include <stdint.h>

enum { ENDING_CALL_MAX = 256 }; /* of the text of a failed call */

/* Before PMPI_Init, once the state and the log are open. `end` lasts as long as the process. */
void ending_start(struct state_end *end);

/* After PMPI_Init. */
void ending_arm(void);

/* In place of PMPI_Init, for a fault that came before it, or an exit with the signal 0. */
void ending_before_init(const struct signal_seen *seen);

/* On a thread's first MPI call: lets a stack overflow in that thread be recorded. */
void ending_thread_start(void);

/* From the watchdog at every tick: notes that the rank lives, samples its memory when that is
 * due, and forgets a fault that the program survived. `progress` is any count that changes when
 * the rank progresses. */
void ending_tick(uint64_t progress);

/* Before PMPI_Abort. `site` is the return address in the caller. */
void ending_abort(int code, uint64_t site);

/* From the error handler, before the fatal one runs. `text` is MPI_Error_string's; `call` is the
 * failed call with its arguments, as a person would read it. */
void ending_mpi_error(int error_class, const char *text, const char *call, uint64_t site);

/* From _exit, _Exit and quick_exit; exit is seen without help. Async-signal-safe, also after vfork.
 */
void ending_exit(int status);

/* Before PMPI_Finalize: an exit handler that finalizes makes the exit a proper one. */
void ending_finalizing(void);

/* After PMPI_Finalize. */
void ending_finalized(void);

/* Takes that back, for a process that starts MPI again. */
void ending_resume(void);

#endif
