/* Counts the datatypes, groups and operators that each site has made and that are not freed.
 * Communicators and requests have tables of their own. From any thread, and not while editing. */
#ifndef MPIWHY_WRAP_LEAKS_H
#define MPIWHY_WRAP_LEAKS_H

#include "wrap/frame.h"

/* After a call that makes one. */
void leaks_made_type(struct entry_point entry_point, MPI_Datatype made);
void leaks_made_group(struct entry_point entry_point, int result, const MPI_Group *made);
void leaks_made_operator(struct entry_point entry_point, int result, const MPI_Op *made);

/* Before it is freed, since another thread may get its handle at once. */
void leaks_forget(uint64_t handle);

/* Logs what each site still has. */
void leaks_log_all(void);

#endif
