sear_find_header(DWARF_HEADERS dwarf.h libdw-dev)
sear_library(unwind)
