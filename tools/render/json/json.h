/* The parts of the JSON report. */
#ifndef MPIWHY_RENDER_JSON_JSON_H
#define MPIWHY_RENDER_JSON_JSON_H

#include "model/findings.h"
#include "render/json/values.h"
#include "render/render.h"

json_t *findings_value(const struct findings *findings);
json_t *activities_value(const struct job *job, const struct render_options *options);
json_t *stacks_value(const struct job *job, const struct render_options *options);
json_t *events_value(const struct job *job, const struct render_options *options);
json_t *recent_value(const struct job *job, const struct rankset *ranks);
json_t *profile_value(const struct job *job, const struct render_options *options);

#endif
