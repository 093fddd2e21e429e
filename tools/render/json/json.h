/* The parts of the JSON report. */
#ifndef MPIWHY_RENDER_JSON_JSON_H
#define MPIWHY_RENDER_JSON_JSON_H

#include "base/strbuf.h"
#include "model/findings.h"
#include "model/job.h"
#include "render/render.h"

#include <jansson.h>

json_t *findings_value(const struct findings *findings);
json_t *activities_value(const struct job *job, const struct render_options *options);
json_t *stacks_value(const struct job *job, const struct render_options *options);
json_t *events_value(const struct job *job, const struct render_options *options);
json_t *recent_value(const struct job *job, const struct rankset *ranks);
json_t *profile_value(const struct job *job, const struct render_options *options);

/* How counts, times, ranks and places are written in every part of the JSON report. */

/* Leaves the key out for NULL, which is what Jansson makes of a NULL string. */
void put(json_t *object, const char *key, json_t *value);
void put_unless_empty(json_t *object, const char *key, const char *text);
void put_world(json_t *object, int world);
void put_place(json_t *object, const struct place *place);

json_t *count_value(uint64_t count);
json_t *rounded_value(double number);
json_t *ranges_value(const struct rankset *ranks);
json_t *object_for(int world, const struct rankset *ranks);

/* Frees the buffer. */
json_t *buffer_value(struct strbuf *buffer);

#endif
