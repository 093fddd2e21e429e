#include "render/json/json.h"

#include "model/profile.h"

static json_t *share_object(const struct spread *share)
{
    return json_pack("{s:o, s:o, s:o}", "share", rounded_value(share->mean), "least",
                     rounded_value(share->least), "most", rounded_value(share->most));
}

static json_t *entries_value(const profile_entries *entries, bool placed)
{
    json_t *list = json_array();
    for (size_t i = 0; i < entries->count; i++) {
        const struct profile_entry *entry = &entries->items[i];
        json_t *object = share_object(&entry->share);
        put(object, "call", entry->call ? json_string(call_name(entry->call)) : json_null());
        if (placed)
            put_place(object, entry->place);
        put(object, "calls", count_value(entry->calls));
        put(object, "bytes", count_value(entry->bytes));
        json_array_append_new(list, object);
    }
    return list;
}

static json_t *hosts_value(const struct profile *profile)
{
    json_t *list = json_array();
    for (size_t i = 0; i < profile->hosts.count; i++) {
        json_t *object = share_object(&profile->hosts.items[i].share);
        put(object, "host", json_string(profile->hosts.items[i].name));
        json_array_append_new(list, object);
    }
    return list;
}

static json_t *rank_shares_value(const struct job *job, const struct rankset *only)
{
    json_t *list = json_array();
    JOB_FOR_EACH_RANK_IN (rank, job, only) {
        double share;
        if (!rank_mpi_share(rank, &share))
            continue;
        json_t *object =
            json_pack("{s:i, s:o}", "rank", rank->number, "share", rounded_value(share));
        put_world(object, rank->world->index);
        json_array_append_new(list, object);
    }
    return list;
}

json_t *profile_value(const struct job *job, const struct render_options *options)
{
    struct profile profile;
    profile_build(&profile, job, NULL, options->ranks);
    json_t *object = share_object(&profile.share);
    put(object, "seconds", rounded_value(profile.seconds));
    put(object, "calls", count_value(profile.calls));
    put(object, "bytes", count_value(profile.bytes));
    put(object, "by_call", entries_value(&profile.by_call, false));
    put(object, "by_site", entries_value(&profile.by_site, true));
    put(object, "by_host", hosts_value(&profile));
    put(object, "by_rank", options->profile ? rank_shares_value(job, options->ranks) : NULL);
    profile_free(&profile);
    return object;
}
