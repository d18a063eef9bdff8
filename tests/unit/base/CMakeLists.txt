cudacheck_unit_test(base SOURCES assertion_test.cpp byte_runs_test.cpp USES cudacheck_base)
