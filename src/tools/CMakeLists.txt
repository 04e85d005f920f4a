sear_library(tools)
