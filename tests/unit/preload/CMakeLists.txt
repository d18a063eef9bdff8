cudacheck_unit_test(preload
  SOURCES address_filter_test.cpp heap_map_test.cpp own_heap_test.cpp patcher_test.cpp plain_options_test.cpp
  USES cudacheck_preload_parts cudacheck_options)
