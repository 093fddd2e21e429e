/* Ranks that were ended from outside, and whether memory was why. */
#ifndef MPIWHY_DIAGNOSE_DEATHS_KILLED_H
#define MPIWHY_DIAGNOSE_DEATHS_KILLED_H

#include "diagnose/deaths/death_order.h"
#include "model/findings.h"

/* The largest of the vanished ranks on a host whose memory ran out; NULL if there is none. */
const struct rank *killed_find_starved(const struct job *job, const struct death_order *order);

/* The note for a job in which no rank can be shown to have ended first. */
void killed_note_whole_job(const struct death_order *order, struct findings *findings);

#endif
