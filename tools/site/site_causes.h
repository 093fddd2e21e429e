/* A site's own rows for the table of causes. */
#ifndef MPIWHY_SITE_SITE_CAUSES_H
#define MPIWHY_SITE_SITE_CAUSES_H

/* Adds the rows in the file beside the site file `config`, if there is one, and says why if it
 * cannot. Call it once, before any diagnosis. */
void site_causes_add(const char *config);

#endif
