#include "support/contract.h"

#include "base/text.h"
#include "diagnose/diagnose.h"
#include "render/render.h"

#include <jansson.h>
#include <stdio.h>
#include <string.h>

#define PROMISE(condition) ((condition) ? (void)0 : breach(#condition, __LINE__))

static _Noreturn void breach(const char *condition, int line)
{
    fprintf(stderr, "%s:%d: broken: %s\n", __FILE__, line, condition);
    abort();
}

static bool is_safe(const char *text)
{
    return !text || text_is_safe(text, strlen(text));
}

static void check_place(const struct place *place)
{
    for (; place; place = place->inlined_into)
        PROMISE(is_safe(place->object) && is_safe(place->function) && is_safe(place->file) &&
                place->line >= 0);
}

static void check_stack(const struct stack *stack)
{
    for (size_t i = 0; stack && i < stack->depth; i++)
        check_place(stack->frames[i]);
}

static void check_call(const struct rank *rank, const struct state_call *call)
{
    PROMISE(call->call == 0 || call_kind(call->call) != CALL_KIND_NONE);
    PROMISE(call->peer < 0 || rank_peer(rank, call->team, call->peer));
    PROMISE(call_kind(call->call) != CALL_KIND_SENDRECV || call->receive.peer < rank->world->size);
    check_place(rank_place(rank, call->site));
}

static void check_calls(const struct rank *rank, const struct state_call *calls, size_t count)
{
    for (size_t i = 0; i < count; i++)
        check_call(rank, &calls[i]);
}

static void check_tables(const struct rank *rank)
{
    for (size_t i = 0; i < rank->thread_count; i++) {
        const struct rank_thread *thread = &rank->threads[i];
        PROMISE(thread->slot < STATE_THREADS && thread->phase <= STATE_EDITING);
        PROMISE(thread->phase != STATE_INSIDE || thread->call.call != 0);
        check_call(rank, &thread->call);
        check_calls(rank, thread->polls, thread->poll_count);
    }
    for (size_t i = 0; i < rank->request_count; i++) {
        PROMISE(i == 0 || rank->requests[i - 1].order <= rank->requests[i].order);
        check_call(rank, &rank->requests[i].call);
    }
    for (size_t i = 0; i < rank->peer_count; i++) {
        int peer = rank->peers[i].peer;
        PROMISE(peer >= 0 && peer < rank->world->size && rank_find_peer(rank, peer));
    }
    for (size_t i = 0; i < rank->team_count; i++) {
        const struct state_team *group = &rank->teams[i];
        PROMISE(group->rank >= 0 && group->rank < group->size && is_safe(group->name));
        PROMISE(rank->damaged || job_find_team(rank->world->job, group->id));
    }
    for (size_t i = 0; i < rank->epoch_count; i++)
        PROMISE(rank->epochs[i].peer < rank->world->size);
    RANK_FOR_EACH_SITE (site, rank)
        PROMISE(site->peer < rank->world->size);
}

static void check_texts(const struct rank *rank)
{
    PROMISE(is_safe(rank->host) && is_safe(rank->watch->phase));
    for (size_t i = 0; i < rank->stack_count; i++) {
        const struct rank_stack *stack = &rank->stacks[i];
        PROMISE(is_safe(stack->name) && is_safe(stack->syscall) && is_safe(stack->file));
        PROMISE(stack->stack && stack->activity < STATE_ACTIVITIES);
        check_stack(stack->stack);
    }
    struct event_list all = rank_all_events(rank);
    for (size_t i = 0; i < rank->event_count + all.count; i++) {
        const struct job_event *event =
            i < all.count ? &all.events[i] : &rank->events[i - all.count];
        PROMISE(is_safe(event->name) && event->repeats >= 1);
        for (size_t field = 0; field < event->field_count; field++)
            PROMISE(is_safe(event->fields[field].key) && is_safe(event->fields[field].value));
        check_place(event->site);
        check_stack(event->stack);
    }
}

static void check_fetched(const struct rank *rank)
{
    const struct rank_history *history = rank_history(rank);
    for (size_t slot = 0; slot < STATE_THREADS; slot++)
        check_calls(rank, history->threads[slot].calls, history->threads[slot].count);
    check_calls(rank, history->collectives.calls, history->collectives.count);

    struct state_io io;
    bool has_io = rank_read_io(rank, &io);
    for (size_t i = 0; has_io && i < io.file_count; i++)
        PROMISE(is_safe(io.files[i].path));
}

void contract_check_model(const struct job *job)
{
    for (size_t w = 0; w < job->worlds.count; w++) {
        const struct world *world = job->worlds.items[w];
        PROMISE(world->size > 0 && is_safe(world->program));
        for (int number = 0; number < world->size; number++) {
            const struct rank *rank = &world->ranks[number];
            PROMISE(rank->number == number && rank->world == world);
            PROMISE(rank->end->how <= STATE_END_EXIT && rank->summary->stage <= STATE_FINALIZED);
            PROMISE(rank->watch->progress_tick <= rank->watch->tick);
            check_tables(rank);
            check_texts(rank);
            check_fetched(rank);
        }
    }
    for (size_t i = 0; i < job->teams.count; i++)
        PROMISE(job->teams.items[i]->first && job->teams.items[i]->first->rank);
    for (size_t i = 0; i < job->problems.count; i++)
        PROMISE(is_safe(job->problems.items[i].path) && is_safe(job->problems.items[i].text));
}

static void check_lines(const char *text)
{
    while (*text) {
        size_t length = strcspn(text, "\n\t");
        PROMISE(text_is_safe(text, length));
        text += length + (text[length] != '\0');
    }
}

static void check_json(const struct job *job, const char *text)
{
    json_t *report = json_loads(text, 0, NULL);
    const json_t *findings = json_object_get(report, "findings");
    PROMISE(json_is_array(findings));
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        size_t world = (size_t)json_integer_value(json_object_get(finding, "world"));
        const json_t *ranks = json_object_get(finding, "ranks");
        json_int_t last = json_integer_value(json_array_get(ranks, json_array_size(ranks) - 1));
        PROMISE(world < job->worlds.count && last < job->worlds.items[world]->size);
    }
    json_decref(report);
}

void contract_check_report(const struct job *job, uint64_t choice)
{
    static renderer *const renderers[] = { render_text, render_html, render_dot, render_json };
    renderer *render = renderers[choice / 2 % COUNT_OF(renderers)];
    struct rankset first = { 0 };
    rankset_add(&first, 0);
    const struct render_options usual = { 0 };
    const struct render_options all = {
        .all = true, .all_frames = true, .timeline = true, .profile = true, .recent = &first
    };

    struct findings findings = { 0 };
    struct strbuf out = { 0 };
    diagnose(job, &findings);
    render(job, &findings, choice % 2 ? &all : &usual, &out);
    if (render == render_json)
        check_json(job, strbuf_text(&out));
    else
        check_lines(strbuf_text(&out));
    strbuf_free(&out);
    rankset_free(&first);
    findings_free(&findings);
}
