#include "model/place.h"

#include "base/map.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { WAY_STEPS_MAX = 3, CALLERS_MAX = 4 };

/* Tables are keyed by 64-bit hashes of their contents, which are taken not to collide. */
struct places {
    struct arena arena;
    struct map texts, places, sources, stacks;
};

struct places *places_create(void)
{
    return xcalloc(1, sizeof(struct places));
}

void places_destroy(struct places *places)
{
    if (!places)
        return;
    map_free(&places->texts);
    map_free(&places->places);
    map_free(&places->sources);
    map_free(&places->stacks);
    arena_free(&places->arena);
    free(places);
}

static const char *intern_text(struct places *places, const char *text)
{
    if (!text || !*text)
        return NULL;
    void **slot = map_slot(&places->texts, hash_text(0, text));
    if (!*slot)
        *slot = text_safe(&places->arena, text);
    return *slot;
}

static uint64_t source_key(const struct place *place)
{
    uint64_t key = hash_mix(0, (uintptr_t)place->function);
    if (place->file && place->line)
        return hash_mix(hash_mix(key, (uintptr_t)place->file), (uint64_t)place->line);
    return hash_mix(hash_mix(key, (uintptr_t)place->object), place->offset);
}

static void put_in_words(struct arena *arena, struct place *place)
{
    const char *function = place->function;
    const char *object = place->object ? text_basename(place->object) : NULL;
    /* C++ names bring their own brackets, and Python's "<module>" is no function. */
    const char *brackets = function && !strchr(function, '(') && *function != '<' ? "()" : "";
    bool has_line = place->file && place->line;

    if (has_line)
        place->at = arena_printf(arena, " at %s:%d", text_basename(place->file), place->line);
    else if (function && place->package)
        place->at = arena_printf(arena, " at %s%s in %s", function, brackets, place->package);
    else if (function && object)
        place->at = arena_printf(arena, " at %s%s+0x%" PRIx64 " in %s", function, brackets,
                                 place->function_offset, object);
    else if (function)
        place->at = arena_printf(arena, " at %s%s", function, brackets);
    else
        place->at = arena_printf(arena, " at %s%s0x%" PRIx64, object ? object : "",
                                 object ? "+" : "", place->offset);
    place->text = has_line && function
                      ? arena_printf(arena, "%s%s%s", function, brackets, place->at)
                      : place_text_short(place);
}

const struct place *places_intern(struct places *places, const struct place *place)
{
    struct place copy = *place;
    copy.object = intern_text(places, place->object);
    copy.function = intern_text(places, place->function);
    copy.file = intern_text(places, place->file);
    copy.package = intern_text(places, place->package);

    uint64_t source = source_key(&copy);
    const uint64_t parts[] = { (uintptr_t)copy.object, copy.offset, (uintptr_t)copy.inlined_into,
                               copy.owner, copy.binary };
    void **slot = map_slot(&places->places, hash_bytes(source, parts, sizeof parts));
    if (!*slot) {
        struct place *interned = arena_copy(&places->arena, &copy, 1, sizeof copy);
        void **first = map_slot(&places->sources, source);
        if (!*first)
            *first = interned;
        interned->source = *first;
        put_in_words(&places->arena, interned);
        *slot = interned;
    }
    return *slot;
}

const struct stack *places_intern_stack(struct places *places, const struct place *const *frames,
                                        size_t count, stack_judge *judge)
{
    void **slot = map_slot(&places->stacks, hash_bytes(0, frames, count * sizeof(void *)));
    if (*slot)
        return *slot;

    struct stack *stack = ARENA_NEW(&places->arena, struct stack);
    for (size_t i = 0; i < count; i++)
        for (const struct place *place = frames[i]; place; place = place->inlined_into)
            stack->depth++;
    const struct place **next = arena_alloc(&places->arena, stack->depth, sizeof(void *));
    stack->frames = next;
    for (size_t i = 0; i < count; i++)
        for (const struct place *place = frames[i]; place; place = place->inlined_into)
            *next++ = place;
    bool *own = ARENA_ARRAY(&places->arena, bool, stack->depth);
    stack->site = judge(stack->frames, stack->depth, own);
    stack->own = own;
    *slot = stack;
    return stack;
}

const struct place *stack_user_place(const struct stack *stack)
{
    return stack && stack->site < stack->depth ? stack->frames[stack->site] : NULL;
}

static uint64_t own_frames_key(const struct stack *stack)
{
    uint64_t key = (uintptr_t)place_source(stack_user_place(stack));
    STACK_FOR_EACH_CALLER (i, stack)
        key = hash_mix(key, (uintptr_t)stack->frames[i]->source);
    return key;
}

bool stacks_read_alike(const struct stack *a, const struct stack *b)
{
    return a && b && (a == b || own_frames_key(a) == own_frames_key(b));
}

const char *stack_callers(struct arena *arena, const struct stack *stack)
{
    struct strbuf text = { 0 };
    const struct place *previous = stack_user_place(stack);
    int shown = 0;
    STACK_FOR_EACH_CALLER (i, stack) {
        const struct place *caller = stack->frames[i];
        if (caller->source == previous->source || !(caller->line || caller->function) ||
            shown++ >= CALLERS_MAX)
            continue;
        strbuf_printf(&text, "%s%s", text.length ? ", from " : "",
                      caller->line ? place_text(caller) : caller->function);
        previous = caller;
    }
    return strbuf_finish(&text, arena);
}

/* Names that start with an underscore, as all of Cython's do, are not what the user called. */
static bool is_public(const struct place *place)
{
    return place->function && place->function[0] != '_' && place->function[0] != '<';
}

static void add_step(struct strbuf *way, const char *name)
{
    strbuf_printf(way, "%s%s", way->length ? " " STACK_STEP " " : "", name);
}

const char *stack_way(struct arena *arena, const struct stack *stack, const char *call)
{
    struct strbuf way = { 0 };
    const struct place *site = stack_user_place(stack);
    const char *package = NULL;
    bool named = false;
    int steps = 0;
    for (size_t i = stack ? stack->site : 0; i-- > 0 && stack->frames[i]->owner != OWNER_MPI;) {
        const struct place *frame = stack->frames[i];
        if (frame->owner != OWNER_USER)
            continue;
        /* Code of the program's that lies within the site only aborts, or has no lines. */
        const char *of = site && frame->package == site->package ? NULL : frame->package;
        if (of != package && of) {
            if (++steps > WAY_STEPS_MAX)
                break;
            add_step(&way, of);
            package = of;
            named = false;
        }
        if (named || !is_public(frame) || of != package)
            continue;
        if (of)
            strbuf_printf(&way, " %s", frame->function);
        else
            add_step(&way, frame->function);
        named = true;
    }
    if (call)
        add_step(&way, call);
    return strbuf_finish(&way, arena);
}

const struct place *place_user_place(const struct place *place)
{
    while (place && place->owner != OWNER_USER)
        place = place->inlined_into;
    return place;
}

const char *place_text(const struct place *place)
{
    return place ? place->text : "an unknown place";
}

const char *place_text_short(const struct place *place)
{
    return place ? place->at + strlen(" at ") : "";
}

const char *place_at(const struct place *place)
{
    return place ? place->at : "";
}
