/* Hooks for MPI_File calls. They record the call, and hand what it did to lib/iocheck. */
#ifndef MPIWHY_WRAP_FILES_H
#define MPIWHY_WRAP_FILES_H

#include "wrap/frame.h"

/* Once MPI_Init has returned. */
void files_start(void);

void file_open(struct frame *frame, MPI_Comm comm);
void file_opened(struct frame *frame, const char *name, int mode, MPI_File *handle);
void file_close(struct frame *frame, const MPI_File *handle);
void file_closed(struct frame *frame);

/* Before any other call that moves no data; then one of those that follow. */
void file_call(struct frame *frame, MPI_File handle);
void file_called(struct frame *frame);
void file_resized(struct frame *frame, MPI_Offset size);
void file_viewed(struct frame *frame, MPI_Offset displacement, MPI_Datatype etype,
                 MPI_Datatype filetype, const char *representation);
void file_atomicity_set(struct frame *frame, int flag);
void file_sought(struct frame *frame, MPI_Offset offset, int whence);
void file_synced(struct frame *frame);
void file_sought_shared(struct frame *frame);

/* In place of an offset. */
#define FILE_OWN_POINTER INT64_MIN
#define FILE_SHARED_POINTER (INT64_MIN + 1)

/* Before a read or write. `status` is NULL for one that a later call ends. */
void file_move(struct frame *frame, MPI_File handle, int64_t offset, const void *buffer,
               int64_t count, MPI_Datatype type, MPI_Status **status);
void file_moved(struct frame *frame, const MPI_Status *status);
void file_move_started(struct frame *frame);
void file_split_end(struct frame *frame, MPI_File handle, MPI_Status **status);
void file_split_ended(struct frame *frame, const MPI_Status *status);

/* After MPI_Finalize, checks the files that the program never closed. */
void files_finish(struct frame *frame);

#endif
