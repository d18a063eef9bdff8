cudacheck_unit_test(options SOURCES options_test.cpp USES cudacheck_options)
target_compile_definitions(options_test PRIVATE OPTIONS_PAGE="${PROJECT_SOURCE_DIR}/docs/options.md")
