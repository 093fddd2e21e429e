/* What must hold whatever the files held. A breach is printed and aborts, which both Check and
 * libFuzzer report. */
#ifndef MPIWHY_TEST_CONTRACT_H
#define MPIWHY_TEST_CONTRACT_H

#include "model/job.h"

/* The promises of model/job.h, for every record of every rank. */
void contract_check_model(const struct job *job);

/* Diagnoses the job and renders it in the format that `choice`, any number, picks: text has no
 * escapes, JSON parses, and no rank is blamed that does not exist. */
void contract_check_report(const struct job *job, uint64_t choice);

#endif
