/* MPI's own error handlers run no code of ours, so handlers of ours stand in for them: each records
 * the error and then lets the real one act. The program never sees them. */
#ifndef MPIWHY_WRAP_ERRORS_H
#define MPIWHY_WRAP_ERRORS_H

#include "format/calls.h"
#include "wrap/library.h"

/* Once MPI has started, and before it is finalized. */
void errors_start(void);
void errors_stop(void);
/* After MPI has ended, and taken our handlers with it. */
void errors_forget(void);

/* After MPI_Init. */
void errors_watch_world(void);

/* A communicator that has a parent inherits its handler; one from a group and a window do not. */
void errors_watch_comm(MPI_Comm comm);
void errors_watch_window(MPI_Win win);

/* Hooks for setting and getting a handler. */
void errors_substitute_comm(MPI_Errhandler *handler);
void errors_comm_changed(int result, MPI_Comm comm, MPI_Errhandler handler);
void errors_substitute_window(MPI_Errhandler *handler);
void errors_substitute_file(MPI_File file, MPI_Errhandler *handler);
void errors_disguise_comm(int result, MPI_Comm comm, MPI_Errhandler *handler);
void errors_disguise_window(int result, MPI_Win win, MPI_Errhandler *handler);
void errors_disguise_file(int result, MPI_File file, MPI_Errhandler *handler);

/* As MPI_Error_string. False, with `text` unchanged, if that fails. */
bool errors_text(int code, char text[MPI_MAX_ERROR_STRING]);

/* Keeps an argument that MPI is about to refuse, and that the call's record has no room for. */
void errors_note_rank(int rank, int size);
void errors_note_count(int64_t count);

/* Logs an error that goes back to the program. Slow: not while editing. */
void errors_log_returned(enum call_id call, uint64_t site, int code);

/* For a handler. `function` is MPI's own word for the call, and may be NULL. The first does nothing
 * in a call that we wrap. */
void errors_log_unwrapped(const char *function, int code);
void errors_record_fatal(int code, const char *function);

#endif
