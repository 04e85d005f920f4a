# What `make portable` changes in the build.
