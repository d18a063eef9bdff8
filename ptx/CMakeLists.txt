cudacheck_component(ptx
  SOURCES ancestry.cpp argument_use.cpp control_flow.cpp cubin.cpp declarations.cpp
          embedded_source.cpp fatbinary.cpp flag_use.cpp images.cpp index_guards.cpp
          instructions.cpp line_table.cpp linker.cpp matrices.cpp module.cpp
          offsets.cpp opcodes.cpp operand_parser.cpp parser.cpp printer.cpp provenance.cpp
          scanner.cpp source_map.cpp texture_use.cpp
  USES cudacheck_base cudacheck_elf absl::status absl::statusor absl::strings absl::flat_hash_map
       absl::flat_hash_set absl::inlined_vector absl::node_hash_map
       PkgConfig::CUDACHECK_ZSTD PkgConfig::CUDACHECK_LZ4)
