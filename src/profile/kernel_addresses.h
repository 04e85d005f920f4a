/* A profile holds the kernel's addresses only as offsets, since one real address tells where the kernel was loaded. */
#pragma once

#include "profile/profile.h"

/* From `base`, in the text of the kernel proper. 0 for an address outside that text, or if `base` is 0. */
uint64_t kernel_text_offset(uint64_t base, uint64_t address);

/* For a profile from elsewhere, which tells no base: makes each kernel address, in a location or in a function's name,
 * an offset from the first page of its module's code that the profile has, or 0 if it lies far from the rest. Call it
 * before profile_finish(). It may replace the profile. `had_any` tells whether anything changed. */
struct error *profile_hide_kernel_addresses(struct profile **profile, bool *had_any) MUST_CHECK;
