/* One screen of `mpiwhy top`. */
#ifndef MPIWHY_RENDER_TEXT_LIVE_H
#define MPIWHY_RENDER_TEXT_LIVE_H

#include "base/map.h"
#include "render/render.h"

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
