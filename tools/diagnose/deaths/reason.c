#include "diagnose/deaths/reason.h"

#include "base/human.h"
#include "base/text.h"
#include "diagnose/causes/causes.h"
#include "diagnose/deaths/death.h"
#include "model/describe.h"
#include "model/events.h"
#include "model/last_words.h"

#include <string.h>

enum {
    OTHER_REASONS_SHOWN = 2,
    RULE_MIN = 4,
    START_UP_PROGRESS = 12, /* entries to and exits from MPI */
};

/* The ranks that gave one reason. */
struct reason {
    struct finding *finding;
    struct arena *arena;
    const struct rank *rank; /* the first of them */
    struct last_words words;
    struct rankset ranks;
    size_t evidence_count; /* lines put before the finding's own */
};

static bool is_exception(const struct last_words *words)
{
    return words->source == WORDS_CXX || words->source == WORDS_PYTHON;
}

static bool is_in_flight(const struct last_words *words)
{
    return is_exception(words) && words->stage <= WORDS_UNWINDING;
}

static bool is_giving_up(const struct finding *finding)
{
    return finding->kind == KIND_ABORT || finding->kind == KIND_NO_FINALIZE ||
           finding->kind == KIND_FAILED_EXIT ||
           (finding->cause && strcmp(finding->cause, "early-exit") == 0);
}

/* An exception in flight stops a rank wherever it is. Lesser words explain only an end. */
static bool explains(const struct last_words *words, const struct finding *finding, bool is_blamed)
{
    if (!words->source)
        return false;
    if (finding->hang)
        return is_in_flight(words) ||
               (is_blamed && (finding->kind == KIND_FINISHED_PEER || is_exception(words)));
    if (is_giving_up(finding))
        return is_blamed || words->source == WORDS_OUTPUT || is_in_flight(words);
    if (finding->kind == KIND_MPI_ERROR || finding->kind == KIND_STARTUP)
        return is_blamed && is_in_flight(words);
    return is_blamed && finding->kind == KIND_CRASH;
}

/* Ranks put their own numbers into one message. */
static bool same_but_for_numbers(const char *a, const char *b)
{
    static const char number[] = "0123456789.-+";
    for (;; a++, b++) {
        a += strspn(a, number);
        b += strspn(b, number);
        if (*a != *b || !*a)
            return *a == *b;
    }
}

static bool same_reason(const struct last_words *a, const struct last_words *b)
{
    return a->source == b->source && strcmp(a->type, b->type) == 0 &&
           same_but_for_numbers(a->text, b->text);
}

static int weight(const struct last_words *words, bool is_blamed)
{
    return 1 + 2 * is_blamed + (words->source != WORDS_OUTPUT);
}

static bool choose(struct reason *reason, const struct world *world)
{
    int best = 0;
    struct last_words words;
    for (const struct rank *rank = world->ranks; rank < world->ranks + world->size; rank++) {
        bool is_blamed = finding_blames(reason->finding, rank);
        if (rank_last_words(rank, &words) && explains(&words, reason->finding, is_blamed) &&
            weight(&words, is_blamed) > best) {
            best = weight(&words, is_blamed);
            reason->rank = rank;
            reason->words = words;
        }
    }
    for (int number = 0; best && number < world->size; number++)
        if (rank_last_words(&world->ranks[number], &words) && same_reason(&words, &reason->words))
            rankset_add(&reason->ranks, number);
    return best;
}

/* A message of several lines, with rules between them, as one line in quotation marks. */
static const char *quote(struct arena *arena, const char *text)
{
    struct strbuf out = { 0 };
    strbuf_add_char(&out, '"');
    for (bool wants_blank = false; *text;) {
        size_t rule = strchr("-=*", *text) ? strspn(text, (char[]){ *text, '\0' }) : 0;
        size_t gap = text_starts_with(text, "\\n") || text_starts_with(text, "\\t") ? 2
                     : rule >= RULE_MIN                                             ? rule
                                                                                    : *text == ' ';
        if (!gap && wants_blank && out.length > 1)
            strbuf_add_char(&out, ' ');
        if (!gap)
            strbuf_add_char(&out, *text);
        wants_blank = gap;
        text += gap ? gap : 1;
    }
    strbuf_add_char(&out, '"');
    return strbuf_finish(&out, arena);
}

/* glibc writes "program: file:line: function: Assertion `condition' failed." */
static const char *assertion_in_words(const struct reason *reason, const char *text,
                                      const struct place *place)
{
    static const char opening[] = "Assertion `";
    const char *start = strstr(text, opening), *end = strrchr(text, '\'');
    const char *where = death_where(reason->finding, place);
    if (!start || end < start)
        return arena_printf(reason->arena, "was stopped by the C library with %s%s",
                            quote(reason->arena, text), where);
    start += strlen(opening);
    const char *file = strstr(text, ": "), *after = file ? strstr(file + 2, ": ") : NULL;
    if ((!place || !place->line) && after && after < start)
        where = arena_printf(reason->arena, " at %.*s", (int)(after - file - 2), file + 2);
    return arena_printf(reason->arena, "failed the assertion \"%.*s\"%s", (int)(end - start), start,
                        where);
}

static const char *size_in_words(struct arena *arena, uint64_t bytes)
{
    if (bytes > INT64_MAX)
        return arena_printf(arena, "a negative size (%lld bytes)", (long long)bytes);
    return arena_printf(arena, "%s", human_bytes(bytes).text);
}

/* What follows "rank 3". */
static const char *reason_in_words(const struct reason *reason, const struct rank *rank,
                                   const struct last_words *words)
{
    struct arena *arena = reason->arena;
    const char *where = death_where(reason->finding, stack_user_place(words->stack));
    const char *verb = words->source == WORDS_PYTHON ? "raised" : "threw";
    bool has_text = *words->text && strcmp(words->text, words->type) != 0;
    const char *refusal =
        arena_printf(arena, "could not allocate %s", size_in_words(arena, words->refused_bytes));

    if (words->source == WORDS_ASSERT)
        return assertion_in_words(reason, words->text, stack_user_place(rank_end_stack(rank)));
    if (words->source == WORDS_OUTPUT)
        return arena_printf(arena, "reported %s", quote(arena, words->text));
    if (words->source == WORDS_ALLOCATION)
        return arena_printf(arena, "%s%s", refusal,
                            strstr(reason->finding->summary, where) ? "" : where);
    if (words->refused_bytes && !has_text)
        return arena_printf(arena, "%s and %s %s%s", refusal, verb, words->type, where);
    return arena_printf(arena, "%s %s%s%s%s", verb, words->type, has_text ? " " : "",
                        has_text ? quote(arena, words->text) : "", where);
}

/* Moves the finding's newest line of evidence up, to follow the others about the reason. */
static void hoist_evidence(struct reason *reason)
{
    const char **lines = reason->finding->evidence.items;
    size_t last = reason->finding->evidence.count - 1, to = reason->evidence_count++;
    const char *line = lines[last];
    memmove(lines + to + 1, lines + to, (last - to) * sizeof *lines);
    lines[to] = line;
}

#define ADD_EVIDENCE(reason, ...)                                                                  \
    (finding_evidence((reason)->finding, __VA_ARGS__), hoist_evidence(reason))

static bool was_terminated(const struct rank *rank)
{
    const struct stack *stack = rank->end->how == STATE_END_FAULT ? rank_end_stack(rank) : NULL;
    for (size_t i = 0; stack && i < stack->depth; i++)
        if (stack->frames[i]->function && strstr(stack->frames[i]->function, "std::terminate"))
            return true;
    return false;
}

static void write_summary(struct reason *reason)
{
    struct finding *finding = reason->finding;
    const struct last_words *words = &reason->words;
    const char *who = describe_ranks(reason->arena, finding->world, &reason->ranks);
    const char *what = reason_in_words(reason, reason->rank, words);
    const char *then = finding->summary;
    bool is_cxx = words->source == WORDS_CXX;
    const char *caught = is_exception(words) && !is_in_flight(words) ? ", caught it" : "";

    if (words->source == WORDS_ASSERT) {
        finding_summary(finding, "%s %s%s", who, what, death_when(reason->rank));
    } else if (is_cxx && was_terminated(reason->rank)) {
        finding_summary(finding, "%s %s, and nothing caught it", who, what);
    } else if (is_cxx && words->stage == WORDS_UNWINDING && finding->hang) {
        finding_summary(finding, "%s %s, and hang%s while unwinding", who, what,
                        reason->ranks.count == 1 ? "s" : "");
        ADD_EVIDENCE(reason, "then %s", then);
    } else if (text_starts_with(then, who) && then[strlen(who)] == ' ') {
        finding_summary(finding, "%s %s%s, and%s", who, what, caught, then + strlen(who));
    } else {
        finding_summary(finding, "%s %s%s; then %s", who, what, *caught ? ", and caught it" : "",
                        then);
    }
}

static void add_stack(struct reason *reason)
{
    struct finding *finding = reason->finding;
    const struct stack *stack = reason->words.stack;
    const struct place *place = stack_user_place(stack);
    if (!place ||
        place_source(place) == place_source(stack_user_place(rank_end_stack(reason->rank))))
        return;

    size_t count = finding->sites.count;
    finding_add_site(finding, &(struct finding_site){ .world = finding->world,
                                                      .ranks = reason->ranks,
                                                      .place = place,
                                                      .stack = stack });
    if (finding->sites.count > count) {
        struct finding_site site = finding->sites.items[count];
        memmove(finding->sites.items + 1, finding->sites.items, count * sizeof site);
        finding->sites.items[0] = site;
    }
}

static const char *stream_in_words(const struct last_words *words)
{
    static const char *const streams[] = { "a file", "standard output", "standard error" };
    return *words->file ? words->file
                        : streams[(unsigned)words->descriptor < 3 ? words->descriptor : 0];
}

static void add_output(struct reason *reason)
{
    const struct last_words *words = &reason->words;
    if (*words->wrote && words->calls_since > 0)
        ADD_EVIDENCE(reason, "%s MPI call%s or more before its end, rank %d had written to %s: %s",
                     human_count((uint64_t)words->calls_since).text,
                     human_plural((uint64_t)words->calls_since), reason->rank->number,
                     stream_in_words(words), quote(reason->arena, words->wrote));
    else if (*words->wrote)
        ADD_EVIDENCE(reason, "rank %d last wrote, to %s: %s", reason->rank->number,
                     stream_in_words(words), quote(reason->arena, words->wrote));
    else if (words->source == WORDS_OUTPUT && (*words->detail || words->descriptor > 2))
        ADD_EVIDENCE(reason, "the message went to %s%s%s", stream_in_words(words),
                     *words->detail ? ", with " : "",
                     *words->detail ? quote(reason->arena, words->detail) : "");
    if (words->refused_bytes && words->source != WORDS_ALLOCATION && *words->text &&
        strcmp(words->text, words->type) != 0)
        ADD_EVIDENCE(reason, "an allocation of %s had just failed",
                     size_in_words(reason->arena, words->refused_bytes));
}

static void add_other_reasons(struct reason *reason)
{
    const struct world *world = reason->rank->world;
    struct last_words shown[OTHER_REASONS_SHOWN], words;
    size_t count = 0;
    for (int number = 0; number < world->size && count < OTHER_REASONS_SHOWN; number++) {
        const struct rank *rank = &world->ranks[number];
        bool is_new = !rankset_has(&reason->ranks, number) && rank_last_words(rank, &words) &&
                      explains(&words, reason->finding, finding_blames(reason->finding, rank));
        for (size_t i = 0; is_new && i < count; i++)
            is_new = !same_reason(&shown[i], &words);
        if (is_new) {
            shown[count++] = words;
            ADD_EVIDENCE(reason, "rank %d %s", number, reason_in_words(reason, rank, &words));
        }
    }
}

static void name_cause(const struct reason *reason)
{
    struct finding *finding = reason->finding;
    const struct last_words *words = &reason->words;
    if (finding->hang && words->source == WORDS_CXX && words->stage == WORDS_UNWINDING) {
        finding_rule(finding, "unwinding");
        finding->hint = NULL;
        return;
    }
    bool known =
        causes_recognise(finding, reason->rank,
                         arena_printf(reason->arena, "%s%s%s %s", words->type,
                                      *words->type ? ": " : "", words->text, words->detail));
    if (!known && is_exception(words)) {
        finding_rule(finding, "exception");
        finding_hint(finding, "correct what the exception names.");
    } else if (!known && (words->source != WORDS_OUTPUT || is_giving_up(finding))) {
        finding_rule(finding, "message");
        finding->hint = NULL;
    }
    if (finding->hang && is_exception(words))
        finding_hint(finding, "%s %s", finding->hint,
                     words->source == WORDS_PYTHON
                         ? "Under `python -m mpi4py`, an exception on one rank ends the whole job."
                         : "A handler that only some ranks reach should call MPI_Abort, since the "
                           "others cannot know of the exception.");
}

/* stdio's mark does not say when the end was met, so it counts only at the start of a run. */
static bool ran_out_of_input(const struct rank *rank, const struct last_words *words)
{
    bool is_early = rank->thread_count == 0 || rank->threads[0].progress <= START_UP_PROGRESS;
    return words->lacks_input &&
           ((words->input_ended && is_early) || strcmp(words->type, "EOFError") == 0 ||
            (strstr(words->text, "End of file") && strstr(words->detail, "'stdin'")));
}

static void add_input(struct reason *reason)
{
    struct finding *finding = reason->finding;
    if (!ran_out_of_input(reason->rank, &reason->words))
        return;
    finding_summary(finding, "rank %d read from standard input, which only rank 0 is given: %s",
                    reason->rank->number, finding->summary);
    finding_rule(finding, "standard-input");
    finding_hint(finding, "read on rank 0 and broadcast, or give the program the name of a file in "
                          "place of `< file`.");
}

/* Words that are no reason may still be worth a line. */
static bool add_lesser_words(struct reason *reason, const struct world *world)
{
    RANKSET_FOR_EACH (number, &reason->finding->ranks) {
        reason->rank = &world->ranks[number];
        if (!rank_last_words(reason->rank, &reason->words))
            continue;
        if (reason->words.source == WORDS_OUTPUT)
            reason->words.wrote = reason->words.text;
        add_output(reason);
        add_input(reason);
        return true;
    }
    return false;
}

static bool lead(const struct world *world, struct finding *finding)
{
    struct reason reason = { .finding = finding, .arena = &finding->owner->arena };
    if (!choose(&reason, world))
        return add_lesser_words(&reason, world);

    write_summary(&reason);
    add_stack(&reason);
    add_output(&reason);
    add_other_reasons(&reason);
    name_cause(&reason);
    add_input(&reason);
    if (finding->hang && is_in_flight(&reason.words)) {
        rankset_free(&finding->ranks);
        rankset_add_set(&finding->ranks, &reason.ranks);
    }
    if (finding->layer == LAYER_UNKNOWN && is_exception(&reason.words))
        finding->layer = LAYER_APPLICATION;
    rankset_free(&reason.ranks);
    return true;
}

void reason_lead(const struct job *job, struct findings *findings)
{
    for (size_t i = 0; i < findings->list.count; i++) {
        struct finding *finding = findings->list.items[i];
        bool is_end = finding->kind >= KIND_STARTUP && finding->kind <= KIND_FAILED_EXIT;
        if (finding->severity != SEVERITY_NOTE && (finding->hang || is_end) &&
            lead(job->worlds.items[finding->world], finding))
            return;
    }
}
