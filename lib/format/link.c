#include "format/link.h"

#include "format/textbuf.h"

void link_make_line(char line[LINK_TEXT], const char *text)
{
    struct textbuf words = textbuf_on(line, LINK_TEXT - 1);

    textbuf_add(&words, "mpiwhy: ");
    textbuf_add(&words, text);
    /* Also the controls U+0080 to U+009F, which terminals obey in UTF-8. */
    for (unsigned char *byte = (unsigned char *)line; *byte; byte++) {
        if (byte[0] == 0xc2 && byte[1] >= 0x80 && byte[1] <= 0x9f)
            byte[0] = byte[1] = '?';
        else if (*byte < ' ' || *byte == 0x7f)
            *byte = '?';
    }
    line[words.length] = '\n';
    line[words.length + 1] = '\0';
}
