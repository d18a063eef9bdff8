#include "ptx/line_table.h"

#include <dwarf.h>

#include <algorithm>
#include <utility>

namespace cudacheck::ptx {
namespace {

constexpr uint8_t kInlinedCall = 0x90;  // an extended opcode

// Past the end it reads zeros.
class Bytes {
 public:
  explicit Bytes(std::span<const std::byte> bytes) : rest_(bytes) {}

  bool empty() const { return rest_.empty(); }
  Bytes Take(uint64_t size) {
    const std::span<const std::byte> taken = rest_.first(std::min(size, rest_.size()));
    rest_ = rest_.subspan(taken.size());
    return Bytes(taken);
  }
  uint8_t Byte() { return empty() ? 0 : uint8_t(Take(1).rest_[0]); }
  uint64_t Fixed(int bytes) {
    uint64_t value = 0;
    for (int i = 0; i < bytes; ++i) value |= uint64_t{Byte()} << 8 * i;
    return value;
  }
  uint64_t Unsigned() { return Leb128().first; }
  uint64_t Signed() {
    const auto [value, bits] = Leb128();
    return value - (value >> (bits - 1) << bits);
  }
  std::string Text() {
    std::string text;
    while (const uint8_t letter = Byte()) text += char(letter);
    return text;
  }

 private:
  std::pair<uint64_t, int> Leb128() {
    uint64_t value = 0;
    int bits = 0;
    for (uint8_t byte = 0x80; (byte & 0x80) != 0 && bits < 63; bits += 7) {
      byte = Byte();
      value |= uint64_t(byte & 0x7F) << bits;
    }
    return {value, bits};
  }

  std::span<const std::byte> rest_;
};

std::vector<std::string> ReadFiles(Bytes& header) {
  std::vector<std::string> folders{""}, files;
  for (std::string folder; !(folder = header.Text()).empty();) folders.push_back(folder + "/");
  for (std::string name; !(name = header.Text()).empty();) {
    const uint64_t folder = header.Unsigned();
    header.Unsigned();  // its time
    header.Unsigned();  // and size
    files.push_back((folder < folders.size() && name[0] != '/' ? folders[folder] : "") + name);
  }
  return files;
}

}  // namespace

LineTable ReadLineTable(std::span<const std::byte> section) {
  Bytes all(section);
  Bytes code = all.Take(all.Fixed(4));
  if (code.Fixed(2) != 2) return {};
  Bytes header = code.Take(code.Fixed(4));
  const uint8_t instruction_bytes = header.Byte();
  header.Byte();  // whether rows begin statements
  const auto line_base = int8_t(header.Byte());
  const uint8_t line_range = header.Byte(), first_special = header.Byte();
  if (line_range == 0) return {};
  std::vector<uint8_t> operands{0};
  while (operands.size() < first_special) operands.push_back(header.Byte());

  LineTable table{ReadFiles(header)};
  std::vector<LineRow> rows;
  LineRow row;
  while (!code.empty()) {
    const uint8_t opcode = code.Byte();
    if (opcode >= first_special) {
      row.address += uint64_t{instruction_bytes} * ((opcode - first_special) / line_range);
      row.line += line_base + (opcode - first_special) % line_range;
      rows.push_back(row);
    } else if (opcode == 0) {
      Bytes extended = code.Take(code.Unsigned());
      const uint8_t kind = extended.Byte();
      if (kind == kInlinedCall) {
        row.caller = extended.Unsigned();
        row.function_name = extended.Unsigned();
      } else if (kind == DW_LNE_end_sequence) {
        rows.push_back(std::exchange(row, {}));
        table.functions.push_back(std::exchange(rows, {}));
      }
    } else if (opcode == DW_LNS_copy) {
      rows.push_back(row);
    } else if (opcode == DW_LNS_advance_pc) {
      row.address += instruction_bytes * code.Unsigned();
    } else if (opcode == DW_LNS_const_add_pc) {
      row.address += uint64_t{instruction_bytes} * ((255 - first_special) / line_range);
    } else if (opcode == DW_LNS_fixed_advance_pc) {
      row.address += code.Fixed(2);
    } else if (opcode == DW_LNS_advance_line) {
      row.line += code.Signed();
    } else if (opcode == DW_LNS_set_file) {
      row.file = code.Unsigned();
    } else {
      for (int i = 0; i < operands[opcode]; ++i) code.Unsigned();
    }
  }
  return table;
}

}  // namespace cudacheck::ptx
