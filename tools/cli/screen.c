#include "cli/cli.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

enum { USUAL_HEIGHT = 24 };

static struct termios found_modes;
static bool has_keyboard;
static sigset_t found_mask;
static volatile sig_atomic_t quit_asked, suspend_asked;

static void note_signal(int number)
{
    if (number == SIGTSTP)
        suspend_asked = 1;
    else if (number != SIGWINCH)
        quit_asked = 1;
}

/* They are blocked except while we wait, so that none is missed just before. */
static void catch_signals(void)
{
    static const int numbers[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGWINCH };
    struct sigaction action = { .sa_handler = note_signal };
    sigset_t caught;
    sigemptyset(&caught);
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        sigaddset(&caught, numbers[i]);
        sigaction(numbers[i], &action, NULL);
    }
    sigprocmask(SIG_BLOCK, &caught, &found_mask);
}

static void take_terminal(void)
{
    has_keyboard = tcgetattr(STDIN_FILENO, &found_modes) == 0;
    if (has_keyboard) {
        struct termios modes = found_modes;
        modes.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
        modes.c_cc[VMIN] = 1;
        tcsetattr(STDIN_FILENO, TCSANOW, &modes);
    }
    fputs("\033[?1049h\033[?25l", stdout); /* the alternate screen, with no cursor */
}

bool screen_open(void)
{
    const char *terminal = getenv("TERM");
    if (!isatty(STDOUT_FILENO) || !terminal || strcmp(terminal, "dumb") == 0)
        return false;
    catch_signals();
    take_terminal();
    return true;
}

void screen_close(void)
{
    fputs("\033[?25h\033[?1049l", stdout);
    fflush(stdout);
    if (has_keyboard)
        tcsetattr(STDIN_FILENO, TCSANOW, &found_modes);
}

int screen_height(void)
{
    struct winsize size;
    return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row ? size.ws_row : USUAL_HEIGHT;
}

/* Each line is cleared as it is written: clearing the whole screen first would flicker. */
void screen_draw(const char *text, const char *footer)
{
    int height = screen_height();
    fputs("\033[H", stdout);
    for (int line = 1; *text && line < height; line++) {
        size_t length = strcspn(text, "\n");
        printf("\033[2K%.*s\033[K\n", (int)length, text);
        text += length + (text[length] == '\n');
    }
    printf("\033[J\033[%dH%s", height, footer);
    fflush(stdout);
}

enum screen_event screen_wait(double seconds)
{
    struct pollfd keyboard = { .fd = has_keyboard ? STDIN_FILENO : -1, .events = POLLIN };
    double whole = seconds > 0 ? (double)(time_t)seconds : 0;
    struct timespec limit = { (time_t)whole, seconds > 0 ? (long)((seconds - whole) * 1e9) : 0 };
    int ready = ppoll(&keyboard, 1, &limit, &found_mask);
    if (suspend_asked) {
        suspend_asked = 0;
        screen_close();
        raise(SIGSTOP);
        take_terminal();
    }
    char key;
    if (quit_asked || (ready > 0 && (read(STDIN_FILENO, &key, 1) != 1 || key == 'q' || key == 'Q')))
        return SCREEN_QUIT;
    return ready == 0 ? SCREEN_TIME_UP : SCREEN_REDRAW;
}
