/* The terminal on standard output as a full screen. It is given back as it was found, also when
 * the user interrupts or suspends the program. */
#ifndef MPIWHY_CLI_SCREEN_H
#define MPIWHY_CLI_SCREEN_H

#include <stdbool.h>

/* False if standard output is not a terminal that can be drawn on. */
bool screen_open(void);
void screen_close(void);

int screen_height(void);

/* Replaces the screen with `text`, and puts `footer` on its last line. */
void screen_draw(const char *text, const char *footer);

enum screen_event { SCREEN_TIME_UP, SCREEN_REDRAW, SCREEN_QUIT };

enum screen_event screen_wait(double seconds);

#endif
