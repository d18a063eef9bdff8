cudacheck_unit_test(gpu SOURCES object_table_test.cpp program_test.cpp USES cudacheck_gpu)
