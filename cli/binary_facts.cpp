#include "cli/binary_facts.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <functional>

#include "absl/strings/str_cat.h"
#include "base/text.h"
#include "ptx/images.h"

namespace cudacheck::cli {
namespace {

using ptx::FatbinaryEntry;

void ReadPtx(const std::string& text, BinaryFacts& facts) {
  bool has_code = false;
  bool has_lines = false;
  for (std::string_view line : SplitLines(text)) {
    line = Trim(line);
    has_code = has_code || line == "ret;" || line == "exit;";
    has_lines = has_lines || line.starts_with(".loc\t") || line.starts_with(".loc ");
  }
  if (has_code && !has_lines) ++facts.modules_without_lines;
}

// The link step adds a cubin without any, which needs no PTX.
bool HasFunctions(const FatbinaryEntry& cubin) {
  return ptx::Unpack(cubin).value_or("").find(".text.") != std::string::npos;
}

absl::Status ReadDeviceCode(std::span<const std::byte> section, BinaryFacts& facts) {
  const auto modules = ptx::ReadFatbinaries(section);
  if (!modules.ok()) return modules.status();
  for (const std::vector<FatbinaryEntry>& entries : *modules) {
    if (std::ranges::none_of(entries,
                             [](auto& entry) { return entry.is_ptx || HasFunctions(entry); }))
      continue;
    const absl::StatusOr<std::string> text =
        ptx::ChoosePtx(entries, UINT32_MAX, ptx::PtxChoice::kNearest);
    if (!text.ok()) return text.status();
    if (ptx::IsOfDeviceRuntime(*text)) continue;  // it is not the user's to rebuild
    ++facts.device_modules;
    if (text->empty()) ++facts.modules_without_ptx;
    ReadPtx(*text, facts);
    for (const FatbinaryEntry& entry : entries) {
      facts.architectures.insert(
          absl::StrCat(entry.is_ptx ? "compute_" : "sm_", entry.architecture));
    }
  }
  return absl::OkStatus();
}

// A sample of the user's host code: main, and the kernels' stubs from each .cu file.
bool IsUsersHostCode(const ElfSymbol& function) {
  return MatchesAny("main,*__device_stub_*", function.name) &&
         !ptx::IsOfDeviceRuntime(function.name);
}

}  // namespace

absl::StatusOr<BinaryFacts> ReadBinaryFacts(const std::string& path) {
  using enum ElfFile::SymbolTable;
  if (access(path.c_str(), R_OK) != 0)
    return absl::NotFoundError("cannot read " + Printable(path) + ": " + std::strerror(errno));
  const ElfFile file(path);
  if (!file.IsProgramOrLibrary())
    return absl::InvalidArgumentError(Printable(path) + " is not a compiled program or library");

  std::vector<ElfSymbol> functions = file.Symbols(kFull, ElfFile::SymbolKind::kFunction);
  BinaryFacts facts{.runtime = FindRuntime(file).kind, .has_symbols = !functions.empty()};
  std::erase_if(functions, std::not_fn(IsUsersHostCode));
  facts.has_host_lines = file.HasDebugInfoFor(functions);
  for (const std::string_view library : file.NeededLibraries()) facts.libraries.emplace(library);
  const std::span<const std::byte> device_code = ptx::FatbinariesOf(file);
  if (device_code.empty()) return facts;
  if (absl::Status status = ReadDeviceCode(device_code, facts); !status.ok()) return status;
  return facts;
}

}  // namespace cudacheck::cli
