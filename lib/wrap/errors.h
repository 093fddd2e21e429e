/* MPI_ERRORS_ARE_FATAL ends a rank without running any code of ours, so a handler of ours stands in
 * for it: it records the error and then lets the real one act. The program never sees it. */
#ifndef MPIWHY_WRAP_ERRORS_H
#define MPIWHY_WRAP_ERRORS_H

#include "format/calls.h"
#include "wrap/library.h"

/* After MPI_Init, and before MPI is finalized. */
void errors_start(void);
void errors_stop(void);

/* A new communicator inherits its handler; a new window does not. */
void errors_watch_window(MPI_Win win);

/* Hooks for setting and getting a handler. */
void errors_substitute_comm(MPI_Comm comm, MPI_Errhandler *handler);
void errors_substitute_window(MPI_Errhandler *handler);
void errors_substitute_file(MPI_Errhandler *handler);
void errors_disguise_comm(int result, MPI_Comm comm, MPI_Errhandler *handler);
void errors_disguise_window(int result, MPI_Win win, MPI_Errhandler *handler);
void errors_disguise_file(int result, MPI_File file, MPI_Errhandler *handler);

/* Keeps an argument that MPI is about to refuse, and that the call's record has no room for. */
void errors_note_rank(int rank, int size);
void errors_note_count(int64_t count);

/* Logs an error that goes back to the program. */
void errors_log_returned(enum call_id call, uint64_t site, int code);

#endif
