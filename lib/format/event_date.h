/* The calendar for the log's writer and parser. Years start on 1 March, so the leap day is last. */
#ifndef MPIWHY_FORMAT_EVENT_DATE_H
#define MPIWHY_FORMAT_EVENT_DATE_H

#include <stdint.h>

enum { EVENT_DAYS_BEFORE_1970 = 719468 }; /* from 1 March of year 0 */

static inline int64_t event_days_before_march(int64_t year)
{
    return year * 365 + year / 4 - year / 100 + year / 400;
}

/* `month` is 0 for March and 11 for February. */
static inline int64_t event_days_since_march(int64_t month)
{
    static const int16_t DAYS[] = { 0, 31, 61, 92, 122, 153, 184, 214, 245, 275, 306, 337 };
    return DAYS[month];
}

#endif
