#include "diagnose/hangs/origin.h"

#include "diagnose/hangs/hang.h"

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

/* A site keeps the range of its tags, and the group and peer of its latest message only. */
static int site_fit(const struct state_site *site, const struct message *message)
{
    if (!site->site || message->unclear || message->tag < site->low_tag ||
        message->tag > site->high_tag)
        return 0;
    return 1 + (site->group == message->group) + (site->peer == message->to->number);
}

/* NULL if no site fits, or two fit equally well. */
static const struct state_site *find_site(const struct message *message)
{
    const struct state_site *best = NULL;
    int best_fit = 0;
    for (size_t i = 0; i < message->from->site_count; i++) {
        int fit = site_fit(&message->from->sites[i], message);
        if (fit >= best_fit)
            best = fit > best_fit ? &message->from->sites[i] : NULL;
        best_fit = fit > best_fit ? fit : best_fit;
    }
    return best;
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
