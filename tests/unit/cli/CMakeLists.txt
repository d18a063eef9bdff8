cudacheck_unit_test(cli SOURCES compiler_flags_test.cpp USES cudacheck_processes)
target_compile_options(cli_test PRIVATE -O0)
