# sear-http links this, and has no use for the recorder.
set(SEAR_BELOW sear_formats)
sear_library(console)
