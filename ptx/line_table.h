// Reads a cubin's line tables. They are DWARF 2 with an opcode of NVIDIA's for inlined calls, and
// each function's addresses start at 0. libdw knows neither, and would mix the functions up.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace cudacheck::ptx {

struct LineRow {
  uint64_t address = 0;
  uint32_t file = 1, line = 1;
  uint32_t caller = 0;         // of inlined code: the number of the call's row, from 1
  uint32_t function_name = 0;  // of inlined code: an offset in .debug_str
};

struct LineTable {
  std::vector<std::string> files;               // number 1 is the first
  std::vector<std::vector<LineRow>> functions;  // each one's last row marks its end
};

// What follows damage is left out.
LineTable ReadLineTable(std::span<const std::byte> section);

}  // namespace cudacheck::ptx
