/* What the records say about files. */
#ifndef MPIWHY_DIAGNOSE_IO_IO_H
#define MPIWHY_DIAGNOSE_IO_IO_H

#include "model/findings.h"
#include "model/job.h"

/* Adds the findings of all five I/O kinds, lost data first, and says which checks ran. */
void diagnose_io(const struct job *job, struct findings *findings);

/* For a `transport` finding whose ranks are in file calls, or wait for file requests, that all
 * their peers have entered. Names the layer, the file and the system call, and narrows the ranks to
 * those that are held up themselves. Returns false, and changes nothing, if it cannot tell. */
bool storage_explain(const struct job *job, struct finding *transport);

/* "out.dat is on /scratch, a mount of server:/export (nfs4)", for the file that one of the rank's
 * threads is blocked on; or NULL. */
const char *io_describe_mount(const struct rank *rank, const char *file, struct arena *arena);

#endif
