/* From a job and its findings to what the user reads. Each renderer appends a whole document to
 * `out`, takes time linear in the ranks, and prints nothing itself.
 *
 *     struct render_options options = render_options_for(stderr);
 *     struct strbuf report = { 0 };
 *     render_text(job, findings, &options, &report);
 *     fputs(strbuf_text(&report), stderr); */
#ifndef MPIWHY_RENDER_RENDER_H
#define MPIWHY_RENDER_RENDER_H

#include "base/map.h"
#include "base/rankset.h"
#include "base/strbuf.h"

#include <stdbool.h>
#include <stdio.h>

struct findings;
struct job;

/* Zeroed, it asks for the usual report, without colour and in ASCII. */
struct render_options {
    bool colour;
    bool unicode;        /* draw trees with line characters */
    int width;           /* at which prose is wrapped; 0 for 100 columns */
    bool all;            /* every finding, group of ranks and stack, even of a healthy job */
    bool all_frames;     /* the frames inside MPI and libc too */
    bool timeline;       /* every event */
    bool profile;        /* where the time went */
    bool one_line;       /* for a job that finished with no error or warning */
    int launcher_status; /* its exit status, or minus the signal that killed it; 0 if not known */
    const struct rankset *ranks;  /* limits what follows the findings; NULL for all ranks */
    const struct rankset *recent; /* ranks whose recent calls are listed; NULL for none */
};

/* What suits the stream: colour only on a terminal, and not under NO_COLOR or TERM=dumb; the
 * terminal's width; line characters if the locale's variables name UTF-8. */
struct render_options render_options_for(FILE *stream);

typedef void renderer(const struct job *job, const struct findings *findings,
                      const struct render_options *options, struct strbuf *out);

/* Starts with "mpiwhy: job ...". A healthy job gets at most three lines. */
renderer render_text;
renderer render_json;
renderer render_html;
renderer render_dot;

/* One screen of `mpiwhy top`. */

/* What earlier screens have seen of each rank's counters. Zeroed, it has seen nothing. */
struct live {
    struct map readings;
    struct arena arena;
};

/* With `findings` NULL, the job is a sample: only the ranks that were read are shown, and there is
 * no verdict. The screen has at most `height` lines; 0 is no limit. */
void live_render(struct live *live, const struct job *job, const struct findings *findings,
                 const struct render_options *options, int height, struct strbuf *out);

void live_free(struct live *live);

#endif
