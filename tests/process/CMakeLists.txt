foreach(case IN ITEMS exports no_cuda plugin_with_static_runtime plugin_with_shared_runtime
                      awkward_files under_gdb own_abseil foreign_runtime slips names_like_a_library
                      host_heap sonames unloaded_library unpatchable_driver own_libstdcxx finding_the_core
                      blocked_faults trampled_heap address_space_limit many_managed_allocations
                      no_threads under_qemu beside_sanitizers deep_binding unloading_gives_memory_back
                      machine_code_alone)
  add_test(NAME process.${case}
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run $<TARGET_FILE:cudacheck_preload> ${CUDACHECK_NVCC} ${case})
  set_tests_properties(process.${case} PROPERTIES LABELS e2e TIMEOUT 300 SKIP_RETURN_CODE 77)
endforeach()
