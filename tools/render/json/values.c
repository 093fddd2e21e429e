#include "render/json/json.h"

#include "base/text.h"

#include <math.h>

void put(json_t *object, const char *key, json_t *value)
{
    if (value)
        json_object_set_new(object, key, value);
}

void put_unless_empty(json_t *object, const char *key, const char *text)
{
    put(object, key, *text ? json_string(text) : NULL);
}

json_t *count_value(uint64_t count)
{
    return json_integer(count > INT64_MAX ? INT64_MAX : (json_int_t)count);
}

json_t *rounded_value(double number)
{
    return json_real(round(number * 1e4) / 1e4);
}

json_t *buffer_value(struct strbuf *buffer)
{
    json_t *value = json_string(strbuf_text(buffer));
    strbuf_free(buffer);
    return value;
}

json_t *ranges_value(const struct rankset *ranks)
{
    struct strbuf text = { 0 };
    rankset_format(ranks, &text);
    return buffer_value(&text);
}

void put_world(json_t *object, int world)
{
    put(object, "world", world ? json_integer(world) : NULL);
}

json_t *object_for(int world, const struct rankset *ranks)
{
    json_t *object = json_object();
    put_world(object, world);
    put(object, "ranks", ranges_value(ranks));
    return object;
}

void put_place(json_t *object, const struct place *place)
{
    static const struct place unknown;
    place = place ? place : &unknown;
    const char *file = place->file ? text_basename(place->file) : NULL;
    json_object_update_new(
        object, json_pack("{s:s?, s:s?, s:o}", "function", place->function, "file", file, "line",
                          place->line ? json_integer(place->line) : json_null()));
    put(object, "path", json_string(place->file));
    if (place->object && !place->line) {
        put(object, "object", json_string(place->object));
        put(object, "offset", count_value(place->offset));
    }
}
