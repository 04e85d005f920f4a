sear_library(embed)
