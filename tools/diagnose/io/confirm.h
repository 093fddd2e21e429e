/* Checks each rank's suspicions against what the other ranks saw. */
#ifndef MPIWHY_DIAGNOSE_IO_CONFIRM_H
#define MPIWHY_DIAGNOSE_IO_CONFIRM_H

#include "diagnose/io/files.h"

/* Takes out of the file's events those that are no fault after all, and adds those that only the
 * sum over all ranks shows. An event that stays `unsettled` is likely, but not proved. */
void io_confirm_events(const struct io_files *files, struct io_file *file, size_t *budget);

#endif
