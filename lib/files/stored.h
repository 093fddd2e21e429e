/* Checks at sync and close that the file holds what was written: by its size and by its holes. */
#ifndef MPIWHY_FILES_STORED_H
#define MPIWHY_FILES_STORED_H

#include "files/file.h"

/* After MPI_File_set_size, which also cuts off what this process wrote through other handles. */
void stored_note_size(const struct iocheck_file *file, int64_t size);

/* `unsettled`: a size that is too small may yet be put right, or be another's later doing. */
void stored_check_size(struct iocheck_file *file, int64_t size, bool unsettled);

/* Only after MPI has closed the file. Finds nothing unless there is reason to fear a loss. */
void stored_check_holes(struct iocheck_file *file, int64_t size);

#endif
