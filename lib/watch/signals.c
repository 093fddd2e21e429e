#include "watch/signals.h"

#include "record/store.h"
#include "watch/ending_signal.h"
#include "watch/thread_stack.h"

static const struct front_signals *connected;

static enum signal_verdict observe(const struct signal_seen *seen)
{
    if (seen->signal == SIGURG || seen->signal == SIGWINCH)
        return thread_stack_hold(seen->info, seen->context) ? SIGNAL_WAS_OURS : SIGNAL_PASS_ON;
    if (seen->signal == SIGBUS && seen->info->si_code > 0 && store_recover(seen->info->si_addr))
        return SIGNAL_WAS_OURS;
    return ending_signal_record(seen);
}

void signals_connect(const struct front_signals *front)
{
    connected = front;
}

void signals_watch(void)
{
    if (connected)
        connected->watch(observe);
}

bool signals_borrow(int signal)
{
    return connected && connected->borrow(signal);
}

void signals_give_back(int signal)
{
    connected->give_back(signal);
}

void signals_adopt_thread(void)
{
    if (connected)
        connected->adopt_thread();
}
