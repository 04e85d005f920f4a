# Before 1.0, libbpf cannot read the types of Linux 6.0 and later, and reports its errors in another way.
sear_look_for(LIBBPF bpf bpf/libbpf.h libbpf-dev)
if(NOT lacks)
  set(version)
  if(EXISTS ${LIBBPF_INCLUDE}/bpf/libbpf_version.h)
    file(STRINGS ${LIBBPF_INCLUDE}/bpf/libbpf_version.h version REGEX "LIBBPF_MAJOR_VERSION [1-9]")
  endif()
  if(NOT version)
    list(APPEND lacks "libbpf 1.0 or later")
  endif()
endif()

if(NOT SEAR_PREBUILT)
  sear_try_clang(has_atomics "long swap(long *at) { return __sync_val_compare_and_swap(at, 0, 1); }"
                 -target bpf -mcpu=v3 -O2 -c)
  if(NOT has_atomics)
    list(APPEND lacks "clang 12 or later")
  endif()
endif()
