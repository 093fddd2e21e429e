/* What must hold whatever the files held. A breach is printed and aborts, which both Check and
 * libFuzzer report. */
#ifndef MPIWHY_TEST_CONTRACT_H
#define MPIWHY_TEST_CONTRACT_H

#include "model/job.h"

/* The promises of model/job.h, for every record of every rank. */
void contract_check_model(const struct job *job);

/* Diagnoses the job and renders it in every format: the text has no escapes, the JSON parses, and
 * no rank is blamed that does not exist. */
void contract_check_reports(const struct job *job);

#endif
