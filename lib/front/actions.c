#include "front/actions.h"

#include <errno.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "front/next.h"
#include "front/threads.h"

/* clang-format off */
#define SLOTS(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15)
/* clang-format on */

typedef void handler_fn(int signal, siginfo_t *info, void *context);

#define DECLARE_STAND_IN(slot) static handler_fn stand_in_##slot;
#define LIST_STAND_IN(slot) stand_in_##slot,
SLOTS(DECLARE_STAND_IN)
static handler_fn *const stand_ins[] = { SLOTS(LIST_STAND_IN) };

enum { SLOT_COUNT = sizeof stand_ins / sizeof *stand_ins, KERNEL_MASK_BYTES = NSIG / 8 };

/* Each of a signal's actions has a stand-in of its own for good. So a library that reads one past
 * us, and later calls it or puts it back, reaches the action that it stood for. */
static struct sigaction program[SLOT_COUNT][NSIG];
static unsigned char slots_used[NSIG];

static _Atomic pid_t watched_process;
static signal_observer *_Atomic observer;
static bool watches_faults_only;
static int borrowed;

static atomic_flag busy = ATOMIC_FLAG_INIT;
static HANDLER_LOCAL bool holds_lock;
static HANDLER_LOCAL int coming_again; /* the observer has seen this signal already */

static bool has_handler(const struct sigaction *action)
{
    return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;
}

static bool is_fault(int signal)
{
    return signal == SIGSEGV || signal == SIGBUS || signal == SIGFPE || signal == SIGILL ||
           signal == SIGABRT || signal == SIGTRAP || signal == SIGSYS;
}

static bool ends_by_default(int signal)
{
    return signal != SIGCHLD && signal != SIGCONT && signal != SIGURG && signal != SIGWINCH &&
           signal != SIGSTOP && signal != SIGTSTP && signal != SIGTTIN && signal != SIGTTOU;
}

static bool is_watched(int signal, const struct sigaction *action)
{
    if (action->sa_handler == SIG_IGN)
        return false;
    if (is_fault(signal) || signal == borrowed)
        return true;
    if (watches_faults_only)
        return false;
    /* With a handler, any other signal is the program's everyday business. */
    if (has_handler(action))
        return signal == SIGTERM || signal == SIGINT || signal == SIGHUP || signal == SIGXCPU;
    /* The kernel spares a container's first process the signals that it does not handle. */
    return ends_by_default(signal) && watched_process != 1;
}

/* -1 unless the action is a stand-in. */
static int slot_of(const struct sigaction *action)
{
    for (int slot = 0; slot < SLOT_COUNT; slot++)
        if (action->sa_sigaction == stand_ins[slot])
            return slot;
    return -1;
}

/* -1 if none is left. */
static int find_slot(int signal, const struct sigaction *action)
{
    int slot = 0;

    for (; slot < slots_used[signal]; slot++) {
        const struct sigaction *known = &program[slot][signal];

        if (known->sa_handler == action->sa_handler && known->sa_flags == action->sa_flags &&
            memcmp(&known->sa_mask, &action->sa_mask, KERNEL_MASK_BYTES) == 0)
            return slot;
    }
    if (slot == SLOT_COUNT)
        return -1;
    program[slot][signal] = *action;
    slots_used[signal]++;
    return slot;
}

static void install_stand_in(int signal, int slot, bool on_alternate_stack)
{
    struct sigaction ours = program[slot][signal];

    if (!has_handler(&ours)) {
        ours.sa_flags = SA_RESTART;
        sigfillset(&ours.sa_mask);
    }
    ours.sa_flags &= ~(SA_RESETHAND | SA_ONSTACK);
    ours.sa_flags |= SA_SIGINFO | (on_alternate_stack ? SA_ONSTACK : 0);
    ours.sa_sigaction = stand_ins[slot];
    next()->sigaction(signal, &ours, NULL);
}

static void install(int signal, const struct sigaction *action)
{
    static const uint64_t never_set[8];

    /* libc would add a flag that an action inherited over exec does not have. */
    if (action->sa_handler == SIG_DFL && action->sa_flags == 0)
        syscall(SYS_rt_sigaction, signal, never_set, NULL, KERNEL_MASK_BYTES);
    else
        next()->sigaction(signal, action, NULL);
}

/* The caller holds the lock. */
static void cover(int signal)
{
    struct sigaction now;

    if (next()->sigaction(signal, NULL, &now) != 0 || slot_of(&now) >= 0 ||
        !is_watched(signal, &now))
        return;

    int slot = find_slot(signal, &now);

    if (slot >= 0)
        install_stand_in(signal, slot,
                         is_fault(signal) || !has_handler(&now) || (now.sa_flags & SA_ONSTACK));
}

void actions_uncover(int signal)
{
    struct sigaction now;

    if (next()->sigaction(signal, NULL, &now) == 0 && slot_of(&now) >= 0)
        install(signal, &program[slot_of(&now)][signal]);
}

void actions_translate(int signal, struct sigaction *action)
{
    if (slot_of(action) >= 0)
        *action = program[slot_of(action)][signal];
}

/* A child takes no lock and covers nothing: after vfork this memory is still its parent's. Another
 * preload may call back in while we hold the lock. */
void actions_begin_change(struct action_change *change)
{
    sigset_t all;

    change->locked = watched_process && watched_process == getpid() && !holds_lock;
    if (!change->locked)
        return;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &change->mask);
    while (atomic_flag_test_and_set(&busy))
        sched_yield();
    holds_lock = true;
}

/* With `signal` 0, it only unlocks. */
void actions_end_change(const struct action_change *change, int signal)
{
    int saved_errno = errno;

    if (!change->locked)
        return;
    if (signal)
        cover(signal);
    holds_lock = false;
    atomic_flag_clear(&busy);
    pthread_sigmask(SIG_SETMASK, &change->mask, NULL);
    errno = saved_errno;
}

/* Returning repeats a faulting instruction. Any other signal is sent again, and arrives once this
 * handler has returned, on the stack that it interrupted. */
static void repeat(int signal, const siginfo_t *info)
{
    bool traps = signal == SIGTRAP || signal == SIGSYS;
    bool delayed = signal == SIGBUS && info->si_code == BUS_MCEERR_AO;
    sigset_t all;

    if (is_fault(signal) && info->si_code > 0 && !traps && !delayed)
        return;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, NULL);
    if (syscall(SYS_rt_tgsigqueueinfo, getpid(), syscall(SYS_gettid), signal, info) != 0)
        raise(signal);
}

static enum signal_verdict observe(struct signal_seen *seen)
{
    sigset_t most, before;

    if (watched_process != getpid())
        return SIGNAL_PASS_ON;
    sigfillset(&most);
    sigdelset(&most, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &most, &before);
    enum signal_verdict verdict = observer(seen);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return verdict;
}

static bool is_installed(int signal, int slot)
{
    struct sigaction now;

    return next()->sigaction(signal, NULL, &now) == 0 && slot_of(&now) == slot;
}

/* We were called by a handler that took us for the one before it, so only `signal` is sure. */
static handler_fn *pass_on_unseen(int signal, const struct sigaction *action)
{
    struct sigaction now;

    if (has_handler(action))
        return action->sa_sigaction;
    next()->sigaction(signal, NULL, &now);
    actions_translate(signal, &now);
    if (is_fault(signal))
        install(signal, action);
    if (is_fault(signal) || !has_handler(&now))
        raise(signal);
    return NULL;
}

/* Returns the program's handler if that is to run now. */
__attribute__((noinline)) static handler_fn *deliver(int signal, siginfo_t *info, void *context,
                                                     int slot)
{
    const struct sigaction *action = &program[slot][signal];

    if (!is_installed(signal, slot))
        return pass_on_unseen(signal, action);

    struct signal_seen seen = { signal, info, context, .is_fault = is_fault(signal),
                                .is_handled = has_handler(action) };

    threads_describe(&seen);
    enum signal_verdict verdict = coming_again == signal ? SIGNAL_PASS_ON : observe(&seen);

    coming_again = 0;
    if (verdict == SIGNAL_WAS_OURS || (!seen.is_handled && !ends_by_default(signal)))
        return NULL;
    if (!seen.is_handled) {
        install(signal, action);
        repeat(signal, info);
        return NULL;
    }

    /* A fault comes on the alternate stack, for it may be an overflow. Where its handler would not
     * have run there, it comes once more without. */
    bool misplaced = seen.is_fault && threads_left_own_stack(&seen, action->sa_flags & SA_ONSTACK);
    struct action_change change;
    int changed = 0;

    actions_begin_change(&change);
    if (is_installed(signal, slot)) {
        if (!misplaced && (action->sa_flags & SA_RESETHAND)) {
            struct sigaction reset = *action;

            reset.sa_handler = SIG_DFL;
            install(signal, &reset);
            changed = signal;
        } else if (verdict == SIGNAL_PASS_ON_AND_LEAVE) {
            install(signal, action);
        } else if (seen.is_fault) {
            install_stand_in(signal, slot, !misplaced);
            coming_again = misplaced ? signal : 0;
        }
    }
    actions_end_change(&change, changed);
    if (misplaced)
        repeat(signal, info);
    return misplaced ? NULL : action->sa_sigaction;
}

/* The last call is a jump, so a backtrace from the handler shows no frame of ours. */
__attribute__((noinline)) static void stand_in(int signal, siginfo_t *info, void *context, int slot)
{
    int saved_errno = errno;
    handler_fn *handler = deliver(signal, info, context, slot);

    errno = saved_errno;
    if (handler)
        handler(signal, info, context);
}

#define DEFINE_STAND_IN(slot)                                                                      \
    static void stand_in_##slot(int signal, siginfo_t *info, void *context)                        \
    {                                                                                              \
        stand_in(signal, info, context, slot);                                                     \
    }
SLOTS(DEFINE_STAND_IN)

static void uncover_all(void)
{
    int saved_errno = errno;

    watched_process = 0;
    for (int signal = 1; signal < NSIG; signal++)
        if (slots_used[signal])
            actions_uncover(signal);
    errno = saved_errno;
}

void actions_watch(signal_observer *new_observer, bool faults_only)
{
    int saved_errno = errno;
    struct action_change change;

    if (!atomic_exchange(&observer, new_observer))
        pthread_atfork(NULL, NULL, uncover_all);
    /* A child may have been forked while another thread held the lock. */
    if (watched_process != getpid())
        atomic_flag_clear(&busy);
    watched_process = getpid();
    threads_watch();
    actions_begin_change(&change);
    watches_faults_only = faults_only;
    for (int signal = 1; signal < NSIG; signal++)
        cover(signal);
    actions_end_change(&change, 0);
    errno = saved_errno;
}

bool actions_are_shown_to(signal_observer *candidate)
{
    return observer == candidate && watched_process == getpid();
}

static void watch_all(signal_observer *new_observer)
{
    actions_watch(new_observer, false);
}

static bool is_default(int signal)
{
    struct sigaction now;

    next()->sigaction(signal, NULL, &now);
    actions_translate(signal, &now);
    return now.sa_handler == SIG_DFL;
}

static bool borrow(int signal)
{
    struct action_change change;

    actions_begin_change(&change);
    bool is_free = change.locked && is_default(signal);
    if (is_free)
        borrowed = signal;
    actions_end_change(&change, is_free ? signal : 0);
    return is_free;
}

/* A handler that was set meanwhile stays covered, since our signal may still be on its way. */
static void give_back(int signal)
{
    struct action_change change;

    actions_begin_change(&change);
    borrowed = 0;
    if (is_default(signal))
        actions_uncover(signal);
    actions_end_change(&change, 0);
}

const struct front_signals front_signals = { watch_all, borrow, give_back, threads_adopt };
