#include "device/cpu/unsupported_code.h"

#include "device/cpu/runtime/card.h"
#include "engine/code/kernel_code.h"
#include "engine/engine.h"
#include "ptx/fatbinary.h"
#include "ptx/parser.h"

namespace cudacheck::cpu {
namespace {

// Nothing runs, so the engine has nothing to tell.
class NoListener final : public DeviceObserver, public GapSink {
  void OnKernelFaults(std::span<const KernelFault>) override {}
  void OnVariable(std::string_view, MemoryKind, Range, Address, int) override {}
  void OnHeapAllocation(const KernelSite&, Range) override {}
  void OnHeapFree(const HeapFree&) override {}
  void OnAddressReleased(Address) override {}
  void ReportGap(const Gap&) override {}
  void ReportLapse(const Lapse&) override {}
  void Note(std::string_view) override {}
};

struct CodeToLoad {
  std::vector<ptx::Module> modules;
  std::vector<std::string> kernels;  // the user's
};

absl::Status AddSourceFile(const std::vector<ptx::FatbinaryEntry>& entries, CodeToLoad& code) {
  const absl::StatusOr<std::string> text =
      ptx::ChoosePtx(entries, cudart::card::kArchitecture, ptx::PtxChoice::kNearest);
  if (!text.ok() || text->empty()) return text.status();
  absl::StatusOr<ptx::Module> module = ptx::Parse(*text);
  if (!module.ok()) return module.status();
  const bool is_users = !ptx::IsOfDeviceRuntime(*text);
  for (const auto& item : module->items) {
    const auto* function = std::get_if<ptx::Function>(&item);
    if (is_users && function != nullptr && function->is_kernel && function->defined)
      code.kernels.push_back(function->name);
  }
  code.modules.push_back(*std::move(module));
  return absl::OkStatus();
}

absl::Status DecodeAll(std::span<const std::byte> fatbinaries, bool are_linked,
                       std::set<std::string>& unsupported) {
  const auto files = ptx::ReadFatbinaries(fatbinaries);
  if (!files.ok()) return files.status();
  NoListener listener;
  StackDepot stacks;
  const auto memory = engine::DeviceMemory::Create({}, listener);
  if (!memory.ok()) return memory.status();
  const auto engine = engine::Engine::Create({}, **memory, stacks, listener, listener);

  CodeToLoad code;
  for (const std::vector<ptx::FatbinaryEntry>& entries : *files) {
    if (absl::Status status = AddSourceFile(entries, code); !status.ok()) return status;
    if (are_linked && &entries != &files->back()) continue;
    const auto program = engine->Load(std::move(code.modules), "");
    if (!program.ok()) return program.status();
    for (const std::string& name : std::exchange(code, {}).kernels) {
      const engine::Kernel* kernel = (*program)->FindKernel(name);
      if (kernel == nullptr) continue;
      for (const Gap& gap : kernel->code().gaps) {
        constexpr std::string_view kBefore = "does not support ";
        const size_t found = gap.cause.find(kBefore);
        unsupported.insert(gap.cause.substr(found != gap.cause.npos ? found + kBefore.size() : 0));
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace

std::set<std::string> UnsupportedCodeIn(std::span<const std::byte> fatbinaries, bool are_linked) {
  std::set<std::string> unsupported;
  if (fatbinaries.empty()) return unsupported;
  if (const absl::Status status = DecodeAll(fatbinaries, are_linked, unsupported); !status.ok())
    unsupported.insert("device code that cannot be loaded (" + std::string(status.message()) + ")");
  return unsupported;
}

}  // namespace cudacheck::cpu
