cudacheck_unit_test(cpu_runtime
  SOURCES description_test.cpp scheduler_test.cpp sync_watch_test.cpp USES cudacheck_cpu)
if(CUDACHECK_SANITIZE MATCHES thread)
  target_compile_definitions(cpu_runtime_test PRIVATE UNDER_THREAD_SANITIZER)
endif()
