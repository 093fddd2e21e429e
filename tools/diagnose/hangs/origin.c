#include "diagnose/hangs/say.h"

static bool could_be(const struct state_call *call, const struct message *message)
{
    return message->unclear ? call_sends(call) && call->peer == message->to->number
                            : call_has_envelope(call, message);
}

static const struct state_call *find_call(const struct message *message)
{
    const struct rank *sender = message->from;
    const struct rank_history *history = rank_history(sender);
    for (size_t slot = 0; slot < STATE_THREADS; slot++)
        for (size_t i = history->threads[slot].count; i-- > 0;)
            if (could_be(&history->threads[slot].calls[i], message))
                return &history->threads[slot].calls[i];
    for (size_t i = sender->request_count; i-- > 0;)
        if (could_be(&sender->requests[i].call, message))
            return &sender->requests[i].call;
    return NULL;
}

/* A site keeps the range of its tags, and the team and peer of its latest message only. NULL
 * unless one site surely sent such a message, or no other can have. */
static const struct state_site *find_site(const struct message *message)
{
    const struct state_site *sure = NULL, *possible = NULL;
    size_t sure_count = 0, possible_count = 0;
    if (message->unclear)
        return NULL;
    RANK_FOR_EACH_SITE (site, message->from) {
        if (message->tag < site->low_tag || message->tag > site->high_tag)
            continue;
        possible = site;
        possible_count++;
        if (site->low_tag == site->high_tag && site->team == message->team &&
            site->peer == message->to->number) {
            sure = site;
            sure_count++;
        }
    }
    const struct state_site *found = sure_count == 1 ? sure : possible_count == 1 ? possible : NULL;
    return found && found->site ? found : NULL;
}

struct origin origin_find(const struct message *message)
{
    const struct state_call *call = find_call(message);
    if (call)
        return (struct origin){ call_name(call->call), rank_user_place(message->from, call->site) };
    const struct state_site *site = find_site(message);
    if (!site)
        return (struct origin){ 0 };
    return (struct origin){ call_name(site->call), rank_user_place(message->from, site->site) };
}
