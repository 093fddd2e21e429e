/* Opens that fail, and calls on the handles that they leave. */
#ifndef MPIWHY_FILES_NO_FILE_H
#define MPIWHY_FILES_NO_FILE_H

/* An open of this path has succeeded, so one that failed before was only a probe. */
void no_file_opened(const char *path);

/* A close leaves a null handle too. */
void no_file_closed(void);

#endif
