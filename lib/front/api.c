/* The functions that <mpiwhy.h> looks up. They pass calls on to the back end. */
#include <pthread.h>
#include <string.h>

#include "format/state_watch.h"
#include "front/front.h"

EXPORTED void mpiwhy_v1_phase(const char *name, long step);
EXPORTED double mpiwhy_v1_set_timeout(double seconds);
EXPORTED void mpiwhy_v1_write_stacks(const char *reason);

static struct {
    pthread_mutex_t lock;
    char phase[STATE_PHASE_NAME];
    long step;
    double timeout;
} early = { .lock = PTHREAD_MUTEX_INITIALIZER, .step = -1 };

/* With no back end yet it returns NULL, and the caller holds the lock. */
static const struct backend *backend_or_lock(void)
{
    const struct backend *backend = front_backend();

    if (!backend) {
        pthread_mutex_lock(&early.lock);
        backend = front_backend();
        if (backend)
            pthread_mutex_unlock(&early.lock);
    }
    return backend;
}

void mpiwhy_v1_phase(const char *name, long step)
{
    const struct backend *backend = backend_or_lock();

    if (backend) {
        backend->set_phase(name, step);
        return;
    }
    strncpy(early.phase, name ? name : "", sizeof early.phase - 1);
    early.step = step;
    pthread_mutex_unlock(&early.lock);
}

double mpiwhy_v1_set_timeout(double seconds)
{
    const struct backend *backend = backend_or_lock();

    if (backend)
        return backend->set_timeout(seconds);
    double previous = early.timeout;
    early.timeout = seconds > 0 ? seconds : 0;
    pthread_mutex_unlock(&early.lock);
    return previous;
}

void mpiwhy_v1_write_stacks(const char *reason)
{
    const struct backend *backend = front_backend();

    if (backend)
        backend->write_stacks(reason);
}

void api_backend_loaded(void)
{
    const struct backend *backend = front_backend();

    pthread_mutex_lock(&early.lock);
    if (backend && (early.phase[0] || early.step >= 0))
        backend->set_phase(early.phase, early.step);
    if (backend && early.timeout > 0)
        backend->set_timeout(early.timeout);
    pthread_mutex_unlock(&early.lock);
}
