#include "runtime/output.h"

void output_written(int descriptor, const void *bytes, size_t length)
{
    (void)descriptor, (void)bytes, (void)length;
}
