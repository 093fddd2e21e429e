/* The wrappers that start and stop everything else. */
#ifndef MPIWHY_WRAP_LIFECYCLE_H
#define MPIWHY_WRAP_LIFECYCLE_H

#include "options/options.h"
#include "wrap/frame.h"

/* As read at MPI_Init. */
extern HIDDEN struct options rank_options;

/* Starts the records only to put this crash in them. */
void lifecycle_ended_early(const struct signal_seen *seen, const struct early_output *output);

int wrap_Init(struct entry_point entry_point, int *argc, char ***argv);
int wrap_Init_thread(struct entry_point entry_point, int *argc, char ***argv, int required,
                     int *provided);
int wrap_Finalize(struct entry_point entry_point);
int wrap_Session_init(struct entry_point entry_point, MPI_Info info, MPI_Errhandler handler,
                      MPI_Session *session);
int wrap_Session_finalize(struct entry_point entry_point, MPI_Session *session);
int wrap_Abort(struct entry_point entry_point, MPI_Comm comm, int code);

#endif
