/* Asks the servers of DEBUGINFOD_URLS for a debug file, through elfutils' client and its cache. */
#pragma once

#include "binary/elf/elf_image.h"

/* `build_id` is in hex. The caller checks that the file has it. */
struct error *debuginfod_fetch(const char *build_id, struct elf_image **image) MUST_CHECK;
