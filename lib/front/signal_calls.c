/* libc's calls that show or set what becomes of a signal, and those that start a thread. libc does
 * the work, so that flags, masks and errors are its own. */
#include <dlfcn.h>
#include <errno.h>
#include <gnu/libc-version.h>
#include <string.h>

#include "front/actions.h"
#include "front/front.h"
#include "front/next.h"
#include "front/scope.h"
#include "front/threads.h"

/* NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses,readability-inconsistent-*)
 */

static int change_action(int signal, const struct sigaction *action, struct sigaction *old)
{
    struct action_change change = { .locked = false };
    struct sigaction wanted, before;

    /* A bad pointer must fault while signals are not blocked. */
    if (action) {
        wanted = *action;
        actions_begin_change(&change);
    }
    int result = next()->sigaction(signal, action ? &wanted : NULL, old ? &before : NULL);

    actions_end_change(&change, signal);
    if (result == 0 && old) {
        actions_translate(signal, &before);
        *old = before;
    }
    return result;
}

static sighandler_t change_handler(__typeof__(signal) *set, int signal, sighandler_t handler)
{
    struct action_change change;

    actions_begin_change(&change);
    struct sigaction before = { .sa_handler = set(signal, handler) };

    actions_end_change(&change, signal);
    actions_translate(signal, &before);
    return before.sa_handler;
}

EXPORTED int sigaction(int signal, const struct sigaction *action, struct sigaction *old)
{
    return change_action(signal, action, old);
}

EXPORTED sighandler_t signal(int number, sighandler_t handler)
{
    return change_handler(next()->signal, number, handler);
}

EXPORTED sighandler_t sysv_signal(int signal, sighandler_t handler)
{
    return change_handler(next()->sysv_signal, signal, handler);
}

#define ALSO_NAMED(function, name)                                                                 \
    EXPORTED __typeof__(function) name __attribute__((alias(#function), nothrow, leaf))
ALSO_NAMED(sigaction, __sigaction);
ALSO_NAMED(signal, bsd_signal);
ALSO_NAMED(signal, ssignal);
ALSO_NAMED(sysv_signal, __sysv_signal);

EXPORTED int siginterrupt(int signal, int interrupts)
{
    struct action_change change;

    actions_begin_change(&change);
    actions_uncover(signal);
    int result = next()->siginterrupt(signal, interrupts);

    actions_end_change(&change, signal);
    return result;
}

EXPORTED int sigignore(int signal)
{
    return change_action(signal, &(struct sigaction){ .sa_handler = SIG_IGN }, NULL);
}

/* Not libc's, which reads and sets the mask that a change holds. */
EXPORTED sighandler_t sigset(int signal, sighandler_t handler)
{
    struct sigaction action = { .sa_handler = handler }, before;
    bool holds = handler == SIG_HOLD;
    sigset_t own, mask;

    sigemptyset(&own);
    if (sigaddset(&own, signal) != 0 || change_action(signal, holds ? NULL : &action, &before) != 0)
        return SIG_ERR;
    pthread_sigmask(holds ? SIG_BLOCK : SIG_UNBLOCK, &own, &mask);
    return sigismember(&mask, signal) ? SIG_HOLD : before.sa_handler;
}

EXPORTED int sigaltstack(const stack_t *stack, stack_t *old)
{
    return threads_sigaltstack(stack, old);
}

static void *prepare(const pthread_attr_t *attributes, void *(*run)(void *), void *argument)
{
    bool wanted = threads_are_watched() || early_may_become_rank();

    return wanted ? threads_prepare(attributes, run, argument) : NULL;
}

EXPORTED int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                            void *(*run)(void *), void *argument)
{
    void *prepared = prepare(attributes, run, argument);

    if (prepared && next()->pthread_create(thread, attributes, threads_run, prepared) == 0)
        return 0;
    /* The memory for our stack may have been just what was lacking. */
    if (prepared)
        threads_free_stack(prepared);
    return next()->pthread_create(thread, attributes, run, argument);
}

/* Before glibc 2.28 the name is some other library's, whose results we cannot read. */
static int create_foreign_thread(pthread_t *thread, int (*run)(void *), void *argument,
                                 const void *caller)
{
    enum { THREAD_ERROR = 2 };
    __typeof__(next()->thrd_create) create = next()->thrd_create;
    void *library = create ? NULL : scope_defining("thrd_create", caller);

    if (library) {
        *(void **)&create = dlsym(library, "thrd_create");
        dlclose(library);
    }
    return create ? create(thread, run, argument) : THREAD_ERROR;
}

/* The result of `run` stays in its register, whatever its type. */
EXPORTED int thrd_create(pthread_t *thread, int (*run)(void *), void *argument);
int thrd_create(pthread_t *thread, int (*run)(void *), void *argument)
{
    if (strverscmp(gnu_get_libc_version(), "2.28") < 0)
        return create_foreign_thread(thread, run, argument, __builtin_return_address(0));

    void *prepared = prepare(NULL, (void *(*)(void *))(void (*)(void))run, argument);

    if (prepared &&
        next()->thrd_create(thread, (int (*)(void *))(void (*)(void))threads_run, prepared) == 0)
        return 0;
    if (prepared)
        threads_free_stack(prepared);
    return next()->thrd_create(thread, run, argument);
}

/* NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses,readability-inconsistent-*) */
