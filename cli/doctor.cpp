// `cudacheck doctor`: what is on this machine and in a program, and what would go unchecked.
#include <dlfcn.h>

#include <array>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/text.h"
#include "cli/binary_facts.h"
#include "cli/configuration.h"
#include "cli/process_tree.h"
#include "cli/refusal.h"
#include "cli/refused_uses.h"
#include "cli/subcommands.h"

namespace cudacheck::cli {
namespace {

void Row(std::string_view label, const std::string& value) {
  absl::PrintF("  %-16s %s\n", label, Printable(value, 1000));
}

std::string Listed(const std::set<std::string>& names) { return absl::StrJoin(names, ", "); }

// The name of the first GPU; empty if there is none.
std::string GpuName() {
  if (!HasDriver()) return "";
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY);
  const auto init = reinterpret_cast<int (*)(unsigned)>(dlsym(driver, "cuInit"));
  const auto get_name =
      reinterpret_cast<int (*)(char*, int, int)>(dlsym(driver, "cuDeviceGetName"));
  std::array<char, 256> name{};
  const bool found = init != nullptr && get_name != nullptr && init(0) == 0 &&
                     get_name(name.data(), name.size(), 0) == 0;
  return found ? name.data() : "";
}

std::string DescribeNvcc() {
  const std::string nvcc = FindNvcc();
  if (nvcc.empty()) return "not found; programs can be checked, but .cu files not compiled";
  const std::string text = OutputOf({nvcc, "--version"});
  std::string_view release =
      std::string_view(text).substr(std::min(text.find("release "), text.size()));
  return absl::StrFormat("%s, %s", nvcc,
                         release.empty() ? "which does not run" : TakeUntil(release, ','));
}

class Examination {
 public:
  void ExamineMachine(const RunConfiguration& configuration) {
    const std::string gpu = GpuName();
    const DeviceChoice choice = configuration.options.device;
    on_gpu_ = choice == DeviceChoice::kGpu || (choice == DeviceChoice::kAuto && !gpu.empty());
    std::puts("This machine");
    Row("cudacheck", CUDACHECK_VERSION ", in " + LibraryFolder().parent_path().native());
    Row("GPU", !gpu.empty() ? gpu : HasDriver() ? "a driver, but no usable GPU" : "no driver");
    Row("device", on_gpu_ ? "the GPU" : "the emulated CPU device, where timings mean nothing");
    Row("nvcc", DescribeNvcc());
    Row("gdb",
        FindProgram("gdb").empty() ? "not found; --gdb needs it" : FindProgram("gdb").native());
    Row("config", configuration.file.empty() ? "none" : configuration.file);

    const Scratch scratch;
    const Job job{.command = {"/bin/sh", "-c", ":"},
                  .environment = {{"LD_PRELOAD", scratch.Library("libcudacheck.so")},
                                  {"CUDACHECK_OPTIONS", ""}},
                  .output_file = scratch / "output"};
    if (RunTree(job).status != 0 || std::filesystem::file_size(job.output_file) != 0) {
      Unchecked("everything: libcudacheck.so does not load. `ldd` on it shows what is missing.");
    }
    if (on_gpu_ && gpu.empty())
      Unchecked("everything: device=gpu, but there is no GPU. Use --device cpu.");
    if (on_gpu_) {
      limits_.emplace_back(
          "deadlocks and most unwritten bytes, which need --device cpu; races and missing "
          "waits are checked on a sample.");
    }
  }

  void ExamineProgram(const std::string& path) {
    const BinaryFacts facts = OrRefuse(ReadBinaryFacts(path));
    using enum RuntimeLinkage::Kind;
    absl::PrintF("%s\n", Printable(path));
    Row("CUDA runtime", facts.runtime == kShared   ? "shared"
                        : facts.runtime == kStatic ? "static"
                        : facts.runtime == kStaticButStripped
                            ? "static, and stripped of its symbols"
                            : "none of its own; its libraries or children may have one");
    Row("device code", facts.device_modules == 0 ? "none" : Listed(facts.architectures));
    Row("host lines", facts.has_host_lines ? "yes" : "no");
    if (facts.device_modules > facts.modules_without_ptx)
      Row("device lines", facts.modules_without_lines == 0 ? "yes" : "no");

    if (facts.libraries.empty())
      Unchecked("everything: nothing can be preloaded into it. Link without -static.");
    if (facts.runtime == kStaticButStripped) {
      Unchecked(
          std::string(on_gpu_ ? "the accesses inside kernels" : "everything") +
          ": the runtime cannot be found in it. Do not strip it, or link with -cudart shared.");
    }
    if (facts.modules_without_ptx > 0) {
      Unchecked(
          std::string(on_gpu_ ? "the accesses inside kernels" : "its kernels, which cannot run") +
          ": they have no PTX. Rebuild with `cudacheck build -- make -B`.");
    }
    if (!on_gpu_) refused_ = RefusedUses(path, facts);
    if (!facts.has_host_lines || facts.modules_without_lines > 0) {
      limits_.emplace_back(
          "source lines: reports will name functions only. Compile with -g -lineinfo, or use "
          "`cudacheck build -- make -B`.");
    }
  }

  int Conclude() const {
    for (const auto& [heading, list] :
         {std::pair("Would go unchecked", &unchecked_),
          std::pair("Needs a GPU: the CPU device stops if the program reaches", &refused_),
          std::pair("Missing from reports", &limits_)}) {
      if (!list->empty()) std::puts(heading);
      for (const std::string& item : *list) absl::PrintF("  - %s\n", Printable(item, 1000));
    }
    const bool is_complete = unchecked_.empty() && refused_.empty();
    if (is_complete && limits_.empty()) std::puts("No obstacle was found.");
    return is_complete ? 0 : kIncompleteStatus;
  }

 private:
  void Unchecked(std::string what) { unchecked_.push_back(std::move(what)); }

  bool on_gpu_ = false;
  std::vector<std::string> unchecked_, refused_, limits_;
};

}  // namespace

int Doctor(const CommandLine& arguments) {
  if (arguments.operands.size() > 1) throw Refusal("doctor examines one program at a time");
  Examination examination;
  examination.ExamineMachine(Configure(arguments));
  for (const std::string& name : arguments.operands) {
    const std::string on_path = FindProgram(name);
    examination.ExamineProgram(std::filesystem::exists(name) || on_path.empty() ? name : on_path);
  }
  return examination.Conclude();
}

}  // namespace cudacheck::cli
