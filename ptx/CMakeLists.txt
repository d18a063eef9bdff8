cudacheck_component(ptx
  SOURCES argument_use.cpp fatbinary.cpp flat_function.cpp host_contact.cpp instructions.cpp
          module.cpp offsets.cpp opcodes.cpp
          operand_parser.cpp parser.cpp printer.cpp provenance.cpp scanner.cpp source_map.cpp
  USES cudacheck_base absl::status absl::statusor absl::strings absl::flat_hash_map absl::flat_hash_set
       PkgConfig::CUDACHECK_ZSTD PkgConfig::CUDACHECK_LZ4)
