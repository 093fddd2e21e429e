#include "render/json/json.h"

#include "render/activity.h"
#include "render/sections.h"
#include "render/stack_tree.h"

static void put_end(json_t *object, const struct activity *activity)
{
    static const char *const names[] = {
        [STATE_END_FINALIZED] = "finalized", [STATE_END_FAULT] = "fault",
        [STATE_END_SIGNAL] = "signal",       [STATE_END_ABORT] = "abort",
        [STATE_END_MPI_ERROR] = "mpi-error", [STATE_END_EXIT] = "exit",
    };
    const struct state_end *end = activity->first->end;
    enum state_end_how how = activity->signalled ? STATE_END_SIGNAL : end->how;
    int signal = how == STATE_END_FAULT ? end->fault.signal : activity->signal;
    put(object, "end", json_string(names[how]));
    put(object, "signal", signal ? json_integer(signal) : NULL);
    if (how == STATE_END_SIGNAL)
        put(object, "signalled", count_value(activity->signalled));
    else if (how != STATE_END_NONE && how != STATE_END_FAULT)
        put(object, "code", json_integer(end->code));
}

static json_t *activity_value(const struct activity *activity)
{
    const struct rank *first = activity->first;
    json_t *object = object_for(first->world->index, &activity->ranks);
    bool no_log = activity->state == STATUS_UNKNOWN && !first->has_log;
    put(object, "state", json_string(no_log ? "no-log" : status_name(activity->state)));
    put(object, "alive", json_boolean(first->life == RANK_ALIVE));
    put(object, "other_thread", activity->other_thread ? json_true() : NULL);
    put(object, "call",
        status_is_waiting(activity->state) ? json_string(call_name(activity->call)) : json_null());
    put(object, "after",
        activity->place_is_last_call && activity->call ? json_string(call_name(activity->call))
                                                       : NULL);
    put_place(object, activity->place);
    put_unless_empty(object, "waits", activity->waits);
    put(object, "idle_seconds", rounded_value(activity->most_idle));
    put_unless_empty(object, "phase", first->watch->phase);
    if (first->watch->flags & STATE_WATCH_HAS_STEP)
        put(object, "steps",
            json_pack("[I, I]", (json_int_t)activity->least_step, (json_int_t)activity->most_step));
    put_end(object, activity);
    return object;
}

json_t *activities_value(const struct job *job, const struct render_options *options)
{
    struct activities activities;
    activities_build(&activities, job, options->ranks);
    json_t *list = json_array();
    for (size_t i = 0; i < activities.list.count; i++)
        json_array_append_new(list, activity_value(&activities.list.items[i]));
    activities_free(&activities);
    return list;
}

static void append_frames(json_t *list, const struct stack_node *parent)
{
    for (size_t i = 0; i < parent->children.count; i++) {
        const struct stack_node *node = parent->children.items[i];
        json_t *object = object_for(node->world, &node->ranks), *children = json_array();
        put(object, "frame", json_string(node->label));
        put_place(object, node->place);
        append_frames(children, node);
        put(object, "children", children);
        json_array_append_new(list, object);
    }
}

json_t *stacks_value(const struct job *job, const struct render_options *options)
{
    struct stack_tree tree;
    stack_tree_build(&tree, job, options->ranks, options->all_frames);
    json_t *list = json_array();
    for (size_t i = 0; i < tree.roots.count; i++)
        append_frames(list, tree.roots.items[i]);
    stack_tree_free(&tree);
    return list;
}

json_t *events_value(const struct job *job, const struct render_options *options)
{
    struct timeline timeline;
    timeline_build(&timeline, job, options->ranks, options->timeline);
    json_t *list = json_array();
    for (size_t i = 0; i < timeline.moments.count; i++) {
        const struct moment *moment = &timeline.moments.items[i];
        const struct job_event *event = moment->event;
        json_t *object = object_for(moment->rank->world->index, &moment->ranks);
        json_t *fields = json_object();
        for (size_t field = 0; field < event->field_count; field++)
            put(fields, event->fields[field].key, json_string(event->fields[field].value));
        json_object_update_new(object,
                               json_pack("{s:o, s:s, s:o, s:o, s:o}", "seconds",
                                         rounded_value(moment->seconds), "kind", event->name,
                                         "text", json_string(moment_words(moment)), "times",
                                         count_value(moment->times), "fields", fields));
        json_array_append_new(list, object);
    }
    timeline_free(&timeline);
    return list;
}

json_t *recent_value(const struct job *job, const struct rankset *ranks)
{
    json_t *list = json_array();
    JOB_FOR_EACH_RANK_IN (rank, job, ranks) {
        struct arena arena = { 0 };
        struct recent_call *calls;
        size_t count = recent_calls(rank, &arena, &calls);
        for (size_t i = 0; i < count; i++) {
            json_t *object = json_pack(
                "{s:i, s:i, s:o, s:s, s:s, s:o, s:b}", "rank", rank->number, "thread",
                (int)calls[i].thread, "seconds", rounded_value(calls[i].seconds), "call",
                call_name(calls[i].call->call), "text", recent_call_words(rank, &calls[i]), "times",
                count_value(calls[i].times), "current", calls[i].current);
            put_world(object, rank->world->index);
            put_place(object, calls[i].place);
            json_array_append_new(list, object);
        }
        arena_free(&arena);
    }
    return list;
}
