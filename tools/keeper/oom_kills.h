/* The host's count of processes killed for lack of memory, also under a control group's limit.
 * Hydra kills a victim's neighbours before they can read it, so the keeper has to. */
#ifndef MPIWHY_KEEPER_OOM_KILLS_H
#define MPIWHY_KEEPER_OOM_KILLS_H

/* Both are 0 where the kernel keeps no count. */
long oom_kills_now(void);

/* As it was a second or two ago, if this is called often. */
long oom_kills_earlier(void);

#endif
