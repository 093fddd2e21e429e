#include "system/signals.h"

static const struct front_signals *connected;

void signals_connect(const struct front_signals *front)
{
    connected = front;
}

void signals_watch(signal_observer *observe)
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
