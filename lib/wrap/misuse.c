#include "wrap/misuse.h"

#include "record/tables/log.h"
#include "stack/stack.h"

enum { LOGGED_MAX = 32, LOGGED_OF_A_RULE = 4 };

static bool is_new(const char *rule, uint64_t site)
{
    static struct {
        const char *rule;
        uint64_t site;
    } logged[LOGGED_MAX];
    int of_rule = 0;

    for (int i = 0; i < LOGGED_MAX; i++) {
        if (!logged[i].rule) {
            logged[i].site = site;
            logged[i].rule = rule;
            return true;
        }
        if (logged[i].rule == rule && (logged[i].site == site || ++of_rule == LOGGED_OF_A_RULE))
            break;
    }
    return false;
}

void misuse_log(const struct frame *frame, const char *rule, struct call_at other)
{
    if (!is_new(rule, frame->site))
        return;

    uint64_t frames[STACK_MAX_FRAMES];
    struct event event;

    event_begin(&event, EVENT_misuse);
    event_add_text(&event, FIELD_rule, rule);
    event_add_text(&event, FIELD_call, call_name(frame->id));
    event_add_hex(&event, FIELD_site, frame->site);
    if (other.call) {
        event_add_text(&event, FIELD_other_call, call_name(other.call));
        event_add_hex(&event, FIELD_other_site, other.site);
    }
    event_add_addresses(&event, FIELD_stack, frames, stack_of_self(frames, STACK_MAX_FRAMES));
    log_append(&event);
}
