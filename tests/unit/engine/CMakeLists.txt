cudacheck_unit_test(engine SOURCES engine_test.cpp memory_test.cpp USES cudacheck_engine)
