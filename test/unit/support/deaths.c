#include "support/deaths.h"

#include "diagnose/causes/causes.h"
#include "diagnose/deaths/deaths.h"
#include "diagnose/setup/environment.h"
#include "diagnose/setup/startup.h"

#include <check.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

static struct findings findings;

void cluster_place(struct builder *builder, int rank, int host)
{
    struct state *state = builder_state(builder, rank);
    snprintf(state->header.host, sizeof state->header.host, "node%d", host);
    state->end.clock = host + 1;
    state->end.alive_ns = state->end.ready_ns = (host + 1) * UINT64_C(3600000000000);
}

struct builder *cluster_create(int size)
{
    struct builder *builder = builder_create(size);
    for (int rank = 0; rank < size; rank++)
        cluster_place(builder, rank, 0);
    return builder;
}

void cluster_vanish(struct builder *builder, int rank, double at)
{
    struct state_end *end = &builder_state(builder, rank)->end;
    end->alive_ns = end->ready_ns + (uint64_t)(at * 1e9);
}

struct state_end *cluster_end(struct builder *builder, int rank, enum state_end_how how, double at)
{
    struct state *state = builder_state(builder, rank);
    cluster_vanish(builder, rank, at);
    state->end.how = how;
    state->end.ended_ns = state->end.alive_ns;
    state->end.tid = state->header.pid;
    state->end.flags = STATE_END_MAIN_THREAD;
    return &state->end;
}

void cluster_terminate(struct builder *builder, int rank, double at)
{
    struct state_end *end = cluster_end(builder, rank, STATE_END_SIGNAL, at);
    end->request = (struct state_request){ SIGTERM, STATE_SENDER_PARENT, end->ended_ns };
}

struct findings *cluster_diagnose(struct builder *builder)
{
    findings_free(&findings);
    const struct job *job = builder_job(builder);
    diagnose_deaths(job, &findings);
    diagnose_startup(job, &findings);
    diagnose_environment(job, &findings);
    causes_add_cures(&findings);
    return &findings;
}

void cluster_destroy(struct builder *builder)
{
    findings_free(&findings);
    builder_destroy(builder);
}

struct finding *expect_finding(enum finding_kind kind, enum severity severity, const char *ranks)
{
    struct finding *finding = findings_find(&findings, kind);
    ck_assert_msg(finding, "no %s finding", finding_kind_name(kind));
    struct rankset_text named = rankset_brief(&finding->ranks);
    ck_assert_msg(finding->severity == severity && strcmp(named.text, ranks) == 0,
                  "%s for ranks %s: %s", severity_name(finding->severity), named.text,
                  finding->summary);
    return finding;
}

void expect_words(const struct finding *finding, const char *text)
{
    struct strbuf words = { 0 };
    strbuf_printf(&words, "%s\n%s", finding->summary, finding->hint ? finding->hint : "");
    for (size_t i = 0; i < finding->evidence.count; i++)
        strbuf_printf(&words, "\n%s", finding->evidence.items[i]);
    ck_assert_msg(strstr(words.text, text), "no \"%s\" in:\n%s", text, words.text);
    strbuf_free(&words);
}
