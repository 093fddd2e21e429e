/* Whose code a place is, judged by names alone. What is not recognised is the user's. */
#ifndef MPIWHY_LOAD_SYMBOLS_OWNER_H
#define MPIWHY_LOAD_SYMBOLS_OWNER_H

#include "model/place.h"

enum place_owner owner_of_object(const char *path);

/* Also looks at the function and the source file: headers and start-up code are compiled into the
 * user's binary, and scripts have no binary at all. */
enum place_owner owner_of_place(const struct place *place);

#endif
