/* Checks made before a job. What passes is printed at once, on standard output; what does not
 * becomes an `environment` finding. */
#ifndef MPIWHY_DOCTOR_DOCTOR_H
#define MPIWHY_DOCTOR_DOCTOR_H

#include "launch/launcher.h"
#include "launch/program.h"
#include "model/findings.h"

enum doctor_language { DOCTOR_C, DOCTOR_CXX, DOCTOR_FORTRAN, DOCTOR_LANGUAGES };

/* Stays in place between doctor_open and doctor_close. */
struct doctor {
    struct findings findings;
    const char *scratch; /* a new directory, removed by doctor_close */
};

/* Makes the scratch directory in `parent`, and that too if need be. Says why if it cannot. */
bool doctor_open(struct doctor *doctor, const char *parent);

/* Prints the findings, and returns whether any was an error. */
bool doctor_close(struct doctor *doctor);

void doctor_print(const char *verdict, const char *format, ...) PRINTF_LIKE(2, 3);
struct finding *doctor_add(struct doctor *doctor, enum severity severity);
void doctor_add_obstacle(struct doctor *doctor, const char *name, const struct program *program);

/* Adds the first lines of a command's output that say something. */
void doctor_quote(struct finding *finding, const char *output);

/* $MPICC, $MPICXX or $MPIFC, or else the usual name. It may have options after it. */
const char *doctor_wrapper(enum doctor_language language);

/* $MPIRUN, or else mpirun. */
const char *doctor_launcher(void);

/* Builds the probe, or a trivial program in another language. Returns its path, or NULL. */
const char *doctor_build(struct doctor *doctor, enum doctor_language language, const char *wrapper);

/* Do the wrappers link, do they and mpirun belong together, and are their programs recorded? */
void doctor_check_installation(struct doctor *doctor);

/* Adds what the table of causes knows of the probe's job in `directory`, the newest unless `job`
 * names one: why it failed, if `failed`, and what on its hosts makes larger jobs fail. Returns
 * whether it found why. */
bool doctor_check_causes(struct doctor *doctor, const char *directory, const char *job,
                         bool failed);

/* Would this program's calls be caught? */
void doctor_check_program(struct doctor *doctor, const char *name);

/* Runs the probe under the plan's launcher, which prints a report. Returns whether all is well. */
bool doctor_check_hosts(struct doctor *doctor, struct plan *plan);

#endif
