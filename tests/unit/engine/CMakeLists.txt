cudacheck_unit_test(engine SOURCES calls_test.cpp instructions_test.cpp engine_test.cpp memory_test.cpp
                    USES cudacheck_engine)
