/* Fedora and RHEL keep this header at the top of the include path. */
#if __has_include_next(<libiberty/demangle.h>)
#include_next <libiberty/demangle.h>
#else
#include <demangle.h>
#endif
