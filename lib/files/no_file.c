#include "files/no_file.h"

#include <pthread.h>
#include <string.h>

#include "files/report.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* The latest open that failed; the path is NULL if there is none. */
static struct storage failed;
static struct reporter failed_reporter;
static int failed_error_number;
static bool other_null_handles; /* a bad handle need not be the one that it left */

static char null_name[] = "MPI_FILE_NULL";
static const struct storage null_storage = { .path = null_name };
static struct reporter null_reporter = { .storage = &null_storage };

static bool has_failed(const char *path)
{
    return failed.path && strcmp(failed.path, path) == 0;
}

static void forget_failure(void)
{
    report_flush(&failed_reporter);
    failed_reporter = (struct reporter){ .storage = &failed };
    storage_forget(&failed);
}

void no_file_opened(const char *path)
{
    pthread_mutex_lock(&lock);
    if (has_failed(path))
        forget_failure();
    pthread_mutex_unlock(&lock);
}

void no_file_closed(void)
{
    pthread_mutex_lock(&lock);
    other_null_handles = true;
    pthread_mutex_unlock(&lock);
}

void iocheck_open_failed(const struct io_opening *opening, const struct io_outcome *outcome)
{
    struct io_fault fault = report_fault_at(IO_CHECK_OPEN, IO_OTHER, opening->origin);
    struct storage storage;

    if (!storage_find(&storage, opening->name, NULL))
        return;
    pthread_mutex_lock(&lock);
    if (!has_failed(storage.path)) {
        other_null_handles = failed.path != NULL;
        forget_failure();
    }
    storage_forget(&failed);
    failed = storage;
    failed_error_number = outcome->error_number;
    fault.error_number = failed_error_number;
    fault.message = outcome->message;
    report_fault(&failed_reporter, &fault, true);
    pthread_mutex_unlock(&lock);
}

void iocheck_bad_handle(struct io_origin origin, enum io_operation operation)
{
    pthread_mutex_lock(&lock);
    struct io_fault fault =
        report_fault_at(failed.path ? IO_CHECK_HANDLE : IO_CHECK_RETURN, operation, origin);
    fault.misuse = true;
    fault.unsettled = failed.path && other_null_handles;
    fault.error_number = failed.path ? failed_error_number : 0;
    report_fault(failed.path ? &failed_reporter : &null_reporter, &fault, true);
    pthread_mutex_unlock(&lock);
}
