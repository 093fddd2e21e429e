/* For `ld -r`: puts the recorder's code in one section, and runs its constructors before the
 * program's, which may call MPI. The bounds of .bss are the recorder's own, as in a library. */
SECTIONS {
    .mpiwhy.text 0 : { *(.text .text.* .mpiwhy.text) }
    .init_array.00101 0 : { *(.init_array .init_array.*) }
    .bss 0 : { PROVIDE(__bss_start = .); *(.bss .bss.* COMMON) PROVIDE(_end = .); }
}
