sear_library(views)
