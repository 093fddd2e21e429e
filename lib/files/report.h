/* Puts faults in the log without flooding it, and says the first loss in a file aloud. */
#ifndef MPIWHY_FILES_REPORT_H
#define MPIWHY_FILES_REPORT_H

#include "files/iocheck.h"
#include "files/storage.h"

/* Faults of one check. The first few are logged singly; later ones are added up, and logged each
 * time their number has doubled. */
struct report_tally {
    int64_t logged;
    struct io_fault held; /* `times` is 0 when there is none */
};

struct reporter {
    const struct storage *storage;
    uint64_t file_id;
    int error_number; /* the latest that storage gave for this file */
    bool lost;        /* a write is known to have failed */
    struct report_tally writes[IO_CHECKS], others[IO_CHECKS];
};

void report_init(int rank);

/* A fault with what every one from this call has. */
struct io_fault report_fault_at(enum io_check check, enum io_operation operation,
                                struct io_origin origin);
struct io_fault report_fault_in(enum io_check check, const struct io_access *access);

/* Adds the file's name and the facts about its storage; and the stack, if `in_call`. */
void report_fault(struct reporter *reporter, struct io_fault *fault, bool in_call);

/* Logs it after all earlier faults, and never added to another. */
void report_at_once(struct reporter *reporter, struct io_fault *fault);

/* These two take a whole fault, and are async-signal-safe. The first adds the facts about its
 * storage and logs it; the second says on standard error that data is lost. */
void report_log(struct io_fault *fault, const uint64_t *frames, size_t depth);
void report_say(const struct io_fault *fault);

/* Logs what has been held back. */
void report_flush(struct reporter *reporter);

#endif
