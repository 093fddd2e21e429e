#include "launch/verdict.h"

#include <stdio.h>
#include <string.h>

#include "base/human.h"
#include "base/text.h"
#include "launch/marks.h"
#include "render/sections.h"
#include "render/text/text.h"

const struct finding *verdict_cause(const struct job *job, const struct findings *findings)
{
    const struct finding *first = findings->list.count ? findings->list.items[0] : NULL;
    return first && first->severity <= (job->finished ? SEVERITY_ERROR : SEVERITY_WARNING) ? first
                                                                                           : NULL;
}

bool verdict_is_death(const struct finding *cause)
{
    return cause && cause->severity != SEVERITY_NOTE && cause->kind >= KIND_CRASH &&
           cause->kind <= KIND_FAILED_EXIT;
}

bool verdict_is_interruption(const struct job *job, const struct findings *findings)
{
    for (size_t i = 0; i < findings->list.count; i++)
        if (verdict_is_death(findings->list.items[i]))
            return false;
    bool is_told = false;
    JOB_FOR_EACH_RANK (rank, job)
        is_told |= rank->end->request.signal && rank->end->how != STATE_END_FINALIZED &&
                   rank->life != RANK_ALIVE;
    return is_told;
}

size_t verdict_unseen_ranks(const struct job *job)
{
    size_t count = 0;
    JOB_FOR_EACH_RANK (rank, job)
        count += rank->life == RANK_NO_STATE;
    return count;
}

/* A record that could not be stored is read through a descriptor. */
static void add_way_to_more(const struct page *page, const struct job *job)
{
    const char *folder = job->worlds.items[0]->folder;
    const char *quote = strpbrk(folder, " \t$&;()*?") ? "'" : "";
    size_t unseen = verdict_unseen_ranks(job);

    if (unseen)
        page_printf(page, STYLE_PLAIN, "this host can read no record of %s of the %s ranks\n",
                    human_count(unseen).text, human_count(job->rank_count).text);
    if (text_starts_with(folder, "/proc/self/"))
        page_printf(page, STYLE_PLAIN, "there is no more to read: the records cannot be stored\n");
    else
        page_printf(page, STYLE_PLAIN, "more: mpiwhy merge %s%s%s\n", quote, folder, quote);
}

/* In one write, lest the ranks' own lines get between. */
static void print(const char *headline, const struct job *job, const struct finding *cause,
                  bool has_more)
{
    struct render_options options = { 0 };
    struct strbuf text = { 0 }, out = { 0 };
    struct page page = { &text, &options };

    page_printf(&page, STYLE_PLAIN, "mpiwhy: %s\n", headline);
    if (cause) {
        struct findings alone = { .list = { .items = (struct finding **)&cause, .count = 1 } };
        text_findings(&page, &alone, job, overview_of(job, cause->owner, &options).started, 36);
    }
    if (has_more)
        add_way_to_more(&page, job);
    page_finish(&page, &out);
    fputs(strbuf_text(&out), stderr);
    strbuf_free(&text);
    strbuf_free(&out);
}

void verdict_print(const struct job *job, const struct findings *findings,
                   const struct finding *cause)
{
    print(overview_of(job, findings, &(struct render_options){ 0 }).headline, job, cause, true);
}

static const struct finding *find_hang(const struct findings *findings)
{
    for (size_t i = 0; i < findings->list.count; i++) {
        const struct finding *finding = findings->list.items[i];
        if (finding->severity != SEVERITY_NOTE && (finding->hang || finding->kind == KIND_LIVELOCK))
            return finding;
    }
    return NULL;
}

static const char *hung_or_working(const struct job *job, const struct findings *findings)
{
    const struct finding *hang = find_hang(findings);
    struct human idle = human_duration(findings->stalled_seconds);

    if (hang && hang->kind == KIND_LIVELOCK)
        return "while it was going round a loop that gets nowhere; more time would not have helped";
    if (findings_certain_hang(findings))
        return "while it was hung; more time would not have helped";
    if (hang && findings->stalled)
        return job_words(job, "while it was probably hung: it had made no progress for %s",
                         idle.text);
    if (hang || findings->stalled)
        return job_words(job, "after %s without progress in MPI: it was hung, or in a slow phase",
                         idle.text);
    return job_words(job, "while it was working: its last progress in MPI was %s before",
                     findings->stalled_seconds < 1 ? "less than a second" : idle.text);
}

static const char *interruption_line(const struct job *job, const struct findings *findings,
                                     bool at_time_limit)
{
    return job_words(job, "job %s " VERDICT_INTERRUPTION " %s %s", job->id,
                     at_time_limit ? "at its time limit" : "from outside, as by a time limit,",
                     hung_or_working(job, findings));
}

void verdict_print_interruption(const struct job *job, const struct findings *findings,
                                bool at_time_limit)
{
    print(interruption_line(job, findings, at_time_limit), job, NULL, false);
}

bool verdict_print_end(const struct job *job, const struct findings *findings, bool at_time_limit,
                       bool hang_is_said)
{
    const struct finding *cause = verdict_cause(job, findings);
    bool is_interrupted = verdict_is_interruption(job, findings) ||
                          (at_time_limit && !job->finished && !verdict_is_death(cause));

    hang_is_said |= mark_is_set(job->worlds.items[0]->folder, MARK_HANG);
    if (!cause && !is_interrupted && !job->finished)
        cause = findings_find(findings, KIND_KILLED);
    if (cause && cause == find_hang(findings) && hang_is_said)
        cause = NULL;
    if (is_interrupted)
        print(interruption_line(job, findings, at_time_limit), job, cause, cause != NULL);
    else if (cause)
        verdict_print(job, findings, cause);
    return is_interrupted || cause;
}
