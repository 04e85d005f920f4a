# sear-http links this, and has no use for the recorder.
set(SEAR_BELOW sear_console)
sear_library(options)
