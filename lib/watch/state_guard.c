#include "watch/state_guard.h"

#include "watch/signals.h"

#include <stddef.h>

enum { GUARDS = 3 };

/* Each action gets a guard of its own: a later handler that calls the guard, as the one before it,
 * must reach what that guard stood for, and not itself again. */
static struct signal_link guards[GUARDS];

static void guard_0(int signal, siginfo_t *info, void *context)
{
    signal_chain_pass(&guards[0], signal, info, context);
}

static void guard_1(int signal, siginfo_t *info, void *context)
{
    signal_chain_pass(&guards[1], signal, info, context);
}

static void guard_2(int signal, siginfo_t *info, void *context)
{
    signal_chain_pass(&guards[2], signal, info, context);
}

/* NULL if the action is a guard's own, or none is left. */
static struct signal_link *guard_for(const struct sigaction *action)
{
    static __typeof__(guard_0) *const handlers[GUARDS] = { guard_0, guard_1, guard_2 };

    for (int i = 0; i < GUARDS && handlers[i] != action->sa_sigaction; i++) {
        struct signal_link *guard = &guards[i];
        if (!guard->handler)
            *guard = (struct signal_link){ .handler = handlers[i], .is_fault = true };
        else if (guard->earlier.sa_handler != action->sa_handler)
            continue;
        return guard;
    }
    return NULL;
}

void state_guard_renew(void)
{
    struct sigaction now;
    if (sigaction(SIGBUS, NULL, &now) != 0 || now.sa_handler == SIG_IGN ||
        !signals_is_displaced_by(&now))
        return;
    struct signal_link *guard = guard_for(&now);
    if (guard)
        signal_chain_insert(guard, SIGBUS, &now);
}
