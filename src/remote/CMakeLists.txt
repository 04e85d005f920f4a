sear_library(remote)
