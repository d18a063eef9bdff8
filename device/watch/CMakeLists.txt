cudacheck_component(watch SOURCES polling_x86.cpp sync_watch.cpp watched_pages.cpp
  USES cudacheck_analyzer absl::btree ${CUDACHECK_ZYDIS_LIBRARY})
