cudacheck_unit_test(watch SOURCES sync_watch_test.cpp USES cudacheck_watch)
