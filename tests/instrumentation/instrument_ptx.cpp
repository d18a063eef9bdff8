// Writes the instrumented PTX of each kernel in a program, in every form that the GPU device makes.
// Usage: instrument_ptx PROGRAM OUTPUT_PREFIX
#include <cstdio>
#include <fstream>

#include <string>

#include "device/gpu/instrument/instrumenter.h"
#include "elf/elf_file.h"
#include "ptx/images.h"
#include "ptx/parser.h"

namespace {

using namespace cudacheck;

absl::Status WriteAll(const std::string& text, const std::string& prefix) {
  absl::StatusOr<ptx::Module> module = ptx::Parse(text);
  if (!module.ok()) return module.status();
  const gpu::Excerpter program({*module}, {});
  int count = 0;
  for (const auto& item : module->items) {
    const auto* kernel = std::get_if<ptx::Function>(&item);
    if (kernel == nullptr || !kernel->is_kernel || !kernel->defined) continue;
    const absl::StatusOr<gpu::Excerpt> excerpt = program.ExcerptFor(kernel->name);
    if (!excerpt.ok()) return excerpt.status();
    for (const bool may_defer : {true, false}) {
      bool defers = false;
      for (const gpu::Tuning tuning : {gpu::Tuning::kFastToRun, gpu::Tuning::kFastToCompile}) {
        const auto checked = gpu::Instrument(*excerpt, {.registers = {{kernel->name, 64}},
                                                        .may_defer = may_defer,
                                                        .tuning = tuning,
                                                        .architecture = 90});
        if (!checked.ok()) return checked.status();
        std::ofstream(prefix + std::to_string(count++) + ".ptx") << checked->ptx;
        defers = checked->defers;
      }
      if (!defers) break;
    }
  }
  return absl::OkStatus();
}

absl::Status WriteModules(const ElfFile& program, const std::string& prefix) {
  const auto modules = ptx::ReadFatbinaries(ptx::FatbinariesOf(program));
  if (!modules.ok()) return modules.status();
  absl::Status status;
  for (size_t i = 0; i < modules->size(); ++i) {
    const ptx::FatbinaryEntry* entry = ptx::BestPtx((*modules)[i], UINT32_MAX);
    const absl::StatusOr<std::string> text = entry != nullptr ? ptx::Unpack(*entry) : "";
    status.Update(text.status());
    if (text.ok() && !text->empty() && !ptx::IsOfDeviceRuntime(*text))
      status.Update(WriteAll(*text, prefix + std::to_string(i) + "-"));
  }
  return status;
}

}  // namespace

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  if (argc != 3) return 2;
  const absl::Status status = WriteModules(ElfFile(argv[1]), argv[2]);
  if (!status.ok()) std::fprintf(stderr, "%s: %s\n", argv[1], status.ToString().c_str());
  return status.ok() ? 0 : 1;
}
