/* Every kind of finding, and every rule. Whoever includes this defines KIND and RULE first. */

/* KIND(constant, name in JSON, tag for people) */
KIND(FINDING_HOTSPOT, "hotspot", "HOT")
KIND(FINDING_ALLOCATION, "allocation", "ALLOC")
KIND(FINDING_LOCK, "lock", "LOCK")
KIND(FINDING_IO, "io", "I/O")
KIND(FINDING_SYSCALL, "syscall", "SYSCALL")
KIND(FINDING_PAGE_FAULT, "page-fault", "FAULTS")
KIND(FINDING_COPY, "copy", "COPY")
KIND(FINDING_EXCEPTION, "exception", "THROW")
KIND(FINDING_RECURSION, "recursion", "DEEP")
KIND(FINDING_FRAGMENTED, "fragmented", "SPREAD")
KIND(FINDING_OVERSUBSCRIBED, "oversubscribed", "CROWDED")
KIND(FINDING_IMBALANCE, "imbalance", "UNEVEN")
KIND(FINDING_LEAK, "leak", "LEAK")
KIND(FINDING_QUALITY, "quality", "QUALITY")

/* RULE(function). Of findings with equal stakes, that of the earlier rule comes first. */
RULE(find_contended_locks)
RULE(find_blocking_io)
RULE(find_too_many_threads)
RULE(find_allocation)
RULE(find_many_allocations)
RULE(find_leaks)
RULE(find_exceptions)
RULE(find_copies)
RULE(find_page_faults)
RULE(find_traced_calls)
RULE(find_system_calls)
RULE(find_recursion)
RULE(find_scattered_calls)
RULE(find_hotspots)
RULE(find_uneven_threads)
RULE(find_slow_rank)
RULE(find_poor_quality)

#undef KIND
#undef RULE
