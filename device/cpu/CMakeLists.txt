cudacheck_component(cpu
  SOURCES
    cpu_device.cpp unsupported_code.cpp
    api/array_calls.cpp api/texture_calls.cpp runtime/arrays.cpp
    api/capture_calls.cpp api/device_calls.cpp api/event_calls.cpp api/function_calls.cpp
    api/graph_calls.cpp api/graph_launch_calls.cpp api/graph_node_calls.cpp api/make_work.cpp
    api/managed_calls.cpp api/memory_calls.cpp api/peer_calls.cpp api/pool_calls.cpp
    api/stream_calls.cpp api/stream_work.cpp
    api/context_calls.cpp api/driver_aliases.cpp api/module_calls.cpp api/pointer_calls.cpp
    api/virtual_memory_calls.cpp runtime/contexts.cpp
    libraries/located_operand.cpp libraries/plug_in.cpp libraries/routine_runner.cpp
    libraries/unwritten_results.cpp
    runtime/allocations.cpp runtime/card.cpp runtime/executor.cpp runtime/graphs.cpp
    runtime/modules.cpp runtime/pace.cpp runtime/runtime.cpp
    runtime/scheduler.cpp runtime/scheduler_helpers.cpp runtime/streams.cpp
    runtime/thread_states.cpp
    shortcuts/contents.cpp shortcuts/images.cpp shortcuts/quick_budget.cpp shortcuts/repeats.cpp
    shortcuts/routine_facts.cpp shortcuts/shortcuts.cpp shortcuts/uncomputed.cpp
  USES cudacheck_device
       absl::btree absl::flat_hash_map absl::flat_hash_set absl::node_hash_map absl::str_format
       absl::strings ${CMAKE_DL_LIBS})
