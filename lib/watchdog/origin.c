#include "watchdog/origin.h"

#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "format/libraries.h"
#include "stack/image.h"
#include "system/task.h"

enum { EARLIER_MAX = 1024, NEWBORN_MAX = 64 };

static pid_t earlier[EARLIER_MAX];
static size_t earlier_count;
/* Another thread of the program's was there during MPI_Init, and could have made threads too. */
static bool had_company;

static struct {
    pid_t tid;
    uint64_t birth;
} newborn[NEWBORN_MAX];
static atomic_size_t newborn_count;

void origin_init_begins(void)
{
    earlier_count = task_list(earlier, EARLIER_MAX);
    for (size_t i = 0; i < earlier_count && i < EARLIER_MAX; i++)
        had_company |= !origin_is_ours((uint32_t)earlier[i]);
}

static bool is_earlier(pid_t tid)
{
    for (size_t i = 0; i < earlier_count; i++)
        if (earlier[i] == tid)
            return true;
    return false;
}

void origin_init_ended(void)
{
    static pid_t tids[EARLIER_MAX];
    size_t listed = task_list(tids, EARLIER_MAX);
    size_t count = 0;
    struct task_status status;

    if (earlier_count == 0 || earlier_count > EARLIER_MAX)
        return;
    for (size_t i = 0; i < listed && i < EARLIER_MAX && count < NEWBORN_MAX; i++) {
        if (!is_earlier(tids[i]) && task_read_status(tids[i], &status)) {
            newborn[count].tid = tids[i];
            newborn[count++].birth = status.birth;
        }
    }
    atomic_store(&newborn_count, count);
}

bool origin_is_ours(uint32_t tid)
{
    return (pid_t)tid == task_self();
}

static bool is_in_library(uint64_t address, unsigned roles)
{
    char path[IMAGE_PATH_MAX];

    return image_find_library(address, path) && (library_role(path) & roles);
}

/* By the function that it started in, which is the outermost above libc's. */
static bool started_in_mpi(const struct state_stack *thread)
{
    size_t depth = thread->depth;

    while (depth > 0 && is_in_library(thread->frames[depth - 1], LIBRARY_LIBC))
        depth--;
    return depth > 0 && depth < thread->depth &&
           is_in_library(thread->frames[depth - 1], LIBRARIES_INSIDE_MPI);
}

bool origin_is_mpi(const struct state_stack *thread, uint64_t birth)
{
    size_t count = atomic_load(&newborn_count);

    for (size_t i = 0; i < count && !had_company; i++)
        if (newborn[i].tid == (pid_t)thread->tid && newborn[i].birth == birth)
            return true;
    return started_in_mpi(thread);
}

bool origin_waits_in_pool(const struct state_stack *thread)
{
    char path[IMAGE_PATH_MAX];
    size_t at = 0;

    if (thread->activity != STATE_ACTIVITY_WAITING || (thread->flags & STATE_STACK_TIMED))
        return false;
    while (at < thread->depth && is_in_library(thread->frames[at], LIBRARY_LIBC))
        at++;
    return at < thread->depth && image_find_library(thread->frames[at], path) &&
           library_has_pool(path);
}

bool origin_is_runtime(uint64_t address)
{
    const struct image *image = image_at(address);
    char path[IMAGE_PATH_MAX] = "";

    if (image && image->is_executable)
        return readlink(IMAGE_EXECUTABLE, path, sizeof path - 1) > 0 &&
               library_role(path) == LIBRARY_LANGUAGE;
    return image == image_at((uintptr_t)origin_is_runtime) ||
           is_in_library(address,
                         LIBRARY_LIBC | LIBRARIES_INSIDE_MPI | LIBRARY_LANGUAGE | LIBRARY_MPIWHY);
}
