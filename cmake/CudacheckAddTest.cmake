# cudacheck_add_test(NAME name COMMAND program [args...] [EXPECT check] [OPTIONS flags...]
#                    [CONFIG file] [WORKING_DIRECTORY folder] [SKIP_UNSUPPORTED])
#
# Adds a test that runs the program, which may be a target, under cudacheck. It passes if the run is
# clean or, with EXPECT, if that check has a finding. CONFIG defaults to the project's
# cudacheck.conf. Each test records into a file of its own, cudacheck/NAME.jsonl in its build
# folder, so tests can run in parallel. One with EXPECT records into cudacheck-expected/, to keep
# its finding out of the merged report. With SKIP_UNSUPPORTED, a test that needs a GPU is skipped
# on the CPU device.
function(cudacheck_add_test)
  cmake_parse_arguments(PARSE_ARGV 0 arg "SKIP_UNSUPPORTED" "NAME;EXPECT;CONFIG;WORKING_DIRECTORY"
                        "COMMAND;OPTIONS")
  if(NOT DEFINED arg_NAME OR NOT DEFINED arg_COMMAND OR DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "usage: cudacheck_add_test(NAME name COMMAND program [args...] "
                        "[EXPECT check] [OPTIONS flags...] [CONFIG file] [WORKING_DIRECTORY folder] "
                        "[SKIP_UNSUPPORTED])")
  endif()

  list(GET arg_COMMAND 0 program)
  if(TARGET "${program}")
    string(LENGTH "${program}" length)
    string(SUBSTRING "${arg_COMMAND}" ${length} -1 arguments)
    set(arg_COMMAND "$<TARGET_FILE:${program}>${arguments}")
  endif()

  set(record "${CMAKE_CURRENT_BINARY_DIR}/cudacheck/${arg_NAME}.jsonl")
  if(DEFINED arg_EXPECT)
    file(REMOVE "${record}")  # from before the test had EXPECT
    set(record "${CMAKE_CURRENT_BINARY_DIR}/cudacheck-expected/${arg_NAME}.jsonl")
  endif()
  string(REPLACE "%" "%%" record "${record}")
  set(flags --save "${record}" "--test=${arg_NAME}")
  if(DEFINED arg_CONFIG)
    get_filename_component(config "${arg_CONFIG}" ABSOLUTE)
    list(APPEND flags --config "${config}")
  elseif(EXISTS "${PROJECT_SOURCE_DIR}/cudacheck.conf")
    list(APPEND flags --config "${PROJECT_SOURCE_DIR}/cudacheck.conf")
  endif()
  if(DEFINED arg_EXPECT)
    list(APPEND flags --expect "${arg_EXPECT}")
  endif()
  if(arg_SKIP_UNSUPPORTED)
    list(APPEND flags --skip-unsupported)
  endif()
  if(NOT DEFINED arg_WORKING_DIRECTORY)
    set(arg_WORKING_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
  endif()

  add_test(NAME "${arg_NAME}" COMMAND cudacheck::cudacheck ${flags} ${arg_OPTIONS} -- ${arg_COMMAND}
           WORKING_DIRECTORY "${arg_WORKING_DIRECTORY}")
  set_tests_properties("${arg_NAME}" PROPERTIES LABELS cudacheck)
  if(arg_SKIP_UNSUPPORTED)
    set_tests_properties("${arg_NAME}" PROPERTIES SKIP_RETURN_CODE 77)
  endif()
endfunction()
