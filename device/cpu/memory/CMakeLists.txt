cudacheck_component(cpu_memory
  SOURCES contents.cpp device_memory.cpp exhaustion.cpp object.cpp origin_table.cpp slot_arena.cpp
          zeroed_buffer.cpp
  USES cudacheck_analyzer absl::status absl::statusor)
