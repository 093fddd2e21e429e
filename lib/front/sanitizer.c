#include "front/front.h"

/* A program built with AddressSanitizer refuses to start behind any preload, for fear that it
 * replaces malloc. This one does not. A program's own definition of this function comes first. */
EXPORTED const char *__asan_default_options(void); /* NOLINT(bugprone-reserved-identifier) */
const char *__asan_default_options(void)           /* NOLINT(bugprone-reserved-identifier) */
{
    return "verify_asan_link_order=0";
}
