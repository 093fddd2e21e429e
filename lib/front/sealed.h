/* Changes a pointer in a loaded object, which the loader may have made read-only. */
#ifndef MPIWHY_FRONT_SEALED_H
#define MPIWHY_FRONT_SEALED_H

#include <stdbool.h>

/* False, with nothing changed, if the word is not in an object's data or the system refuses. */
bool sealed_store(void **word, void *value);

#endif
