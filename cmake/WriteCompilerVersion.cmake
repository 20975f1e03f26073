# Writes OUTPUT with VERSION and a digest of the files in SOURCES, so that no cache outlives a
# change to the compiler, even between releases.

foreach(source IN LISTS SOURCES)
  file(SHA256 ${source} digest)
  string(APPEND digests ${digest})
endforeach()
string(SHA256 digest "${digests}")
string(SUBSTRING ${digest} 0 16 digest)
file(WRITE ${OUTPUT}
  "#define QVIEW_VERSION \"${VERSION}\"\n#define QVIEW_SOURCE_DIGEST \"${digest}\"\n")
