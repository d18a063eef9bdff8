cudacheck_unit_test(engine
  SOURCES calls_test.cpp engine_test.cpp instructions_test.cpp memory_test.cpp
          race_reference_test.cpp race_test.cpp
  USES cudacheck_engine)
