/* Debian's libhwloc.a uses libudev, which has no archive. It does without when udev_new fails. */
void *udev_new(void);

void *udev_new(void)
{
    return 0;
}

/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define NEVER_CALLED(name) extern __typeof__(udev_new) name __attribute__((alias("udev_new")))
NEVER_CALLED(udev_unref);
NEVER_CALLED(udev_device_new_from_subsystem_sysname);
NEVER_CALLED(udev_device_get_property_value);
NEVER_CALLED(udev_device_unref);
