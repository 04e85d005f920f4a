sear_library(options)
