# Writes the pages of a build without the viewer.

# The page's policy allows the flame graph's script by its hash, in base64. Three hex digits make two of those.
file(READ ${CMAKE_CURRENT_SOURCE_DIR}/svg/flame.js script)
string(SHA256 hex "\n${script}")
set(digits ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/)
set(script_hash)
foreach(start RANGE 0 63 3)
  string(SUBSTRING ${hex}00 ${start} 3 group)
  foreach(shift 6 0)
    math(EXPR index "(0x${group} >> ${shift}) & 63")
    string(SUBSTRING ${digits} ${index} 1 digit)
    string(APPEND script_hash ${digit})
  endforeach()
endforeach()
string(REGEX REPLACE ".$" = script_hash ${script_hash})

set(SETUP @SETUP@)
configure_file(plain/page.html.in ${pages}/page.html @ONLY)
configure_file(plain/server.html.in ${pages}/server.html @ONLY)
