/* The kernel maps a file's pages 64 KiB at a time, so code that is scattered among what a hit runs becomes
   resident with it. This gathers what only a call of a replacement, or a rare failure, needs. */
SECTIONS {
  .text.rare : {
    *libperch_client_core.a:copy*(.text)
    *libperch_client_core.a:device_copy*(.text)
    *libperch_client_core.a:dispatch*(.text)
    *libperch_client_core.a:driver*(.text)
    *libperch_client_core.a:*_call.cpp*(.text)
    *libperch_client_core.a:graphs*(.text)
    *libperch_client_core.a:guard*(.text)
    *libperch_client_core.a:layout*(.text)
    *libperch_client_core.a:measure*(.text)
    *libperch_client_core.a:mirror*(.text)
    *libperch_client_core.a:offload*(.text)
    *libperch_client_core.a:pool*(.text)
    *libperch_client_core.a:renewal*(.text)
    *libperch_client_core.a:residen*(.text)
    *libperch_client_core.a:session*(.text)
    *libperch_client_core.a:shadow*(.text)
    *libperch_client_core.a:verify*(.text)
    *libperch_cache.a:tunings*(.text .text.*perch*)
    *libperch_proto.a:choices*(.text .text.*perch*)
    */kernels/*.o(.text.*perch*)
    */prefetch/*.o(.text.*perch*)
    *libstdc++.a:cp-demangle*(.text .text.*)
    *libstdc++.a:floating_to_chars*(.text .text.* .rodata .rodata.*)
    *libsodium.a:*-compress-[as]*(.text .text.*)
  }
} INSERT BEFORE .fini;
