// Joins the decoders of libraries/ to the pipeline, and meets the functions that have none.
#include <array>

#include "absl/strings/str_format.h"
#include "libraries/catalog.h"
#include "libraries/statuses.h"
#include "preload/decoders/forms.h"
#include "preload/modules.h"
#include "preload/x86_64/pass_through.h"

namespace cudacheck {
namespace {

using libraries::Status;

// The arguments of any decoded function. Only cuRAND's have floating-point ones, and at most two.
struct LibraryArguments {
  using OnStack = std::array<Word, 18>;
  using Function = Status(Word, Word, Word, Word, Word, Word, double, double, OnStack);

  Status PassTo(void* function) const {
    OnStack rest;
    std::copy(words.end() - rest.size(), words.end(), rest.begin());
    return reinterpret_cast<Function*>(function)(words[0], words[1], words[2], words[3], words[4],
                                                 words[5], reals[0], reals[1], rest);
  }

  std::array<Word, 6 + std::tuple_size_v<OnStack>> words;
  std::array<double, 2> reals;
};

[[noreturn]] void RefuseOnCpuDevice(HookedCall& call, std::string_view use) {
  call.session().ReportGap({absl::StrFormat("the CPU device does not have %s%s%s", call.Site().name,
                                            use.empty() ? "" : " ", use),
                            std::string(kRunOnGpu)});
  call.session().Stop();
}

class HookedLibraryCall final : public libraries::LibraryCall {
 public:
  HookedLibraryCall(HookedCall& call, const libraries::CallRow& row, LibraryArguments& arguments)
      : LibraryCall(row, arguments.words), call_(call), arguments_(arguments) {}

  bool IsReal() const override { return call_.session().device().IsReal(); }
  bool HostCanRead(Address address) const override { return analyzer().HostCanRead(address); }
  void* Original(std::string_view symbol) const override {
    return call_.binding().entry.library->Original(symbol);
  }
  void OnCreated(HandleKind kind, uint64_t value) override { call_.OnCreated(kind, value); }
  void OnDestroyed(HandleKind kind, uint64_t value) override {
    analyzer().handles().OnDestroyed(kind, value);
  }

  Status Forward() override { return status_ = arguments_.PassTo(call_.binding().entry.original); }

  Status Judge(Status status) override {
    if (status != 0 && libraries::FactsOf(name(), status).is_mistake) Report({status});
    return status;
  }

  Status Run(Operation operation) override {
    // The analyzer may have named the cause of a failed copy. Any other failure is for Judge, and
    // the pipeline passes over cudaErrorNotReady.
    const bool is_copy = operation.As<Copy>() != nullptr;
    const auto forward = [&] {
      return Forward() == 0 ? cudaSuccess : is_copy ? cudaErrorInvalidValue : cudaErrorNotReady;
    };
    const Status if_failed = libraries::StatusOfFailedWork(name(), operation);
    const auto describe = [&](cudaError_t cause) {
      return CallStatus{cause, libraries::FactsOf(name(), status_ != 0 ? status_ : if_failed).name,
                        "its work could not run"};
    };
    call_.set_forward(forward);
    call_.set_describer(describe);
    const cudaError_t result = call_.Run(std::move(operation));
    if (status_ != 0) return is_copy ? status_ : Judge(status_);
    return result == cudaSuccess ? 0 : if_failed;
  }

  Status Refuse(const libraries::Flaw& flaw) override {
    const Status status = IsReal() ? Forward() : flaw.status;
    if (status == flaw.status) Report(flaw);
    if (status != 0) return status == flaw.status ? status : Judge(status);
    const auto is_done = [] { return cudaSuccess; };
    call_.set_forward(is_done);
    return call_.Run({Undecoded{}});
  }

  Status Lack(std::string_view use) override {
    if (!IsReal()) RefuseOnCpuDevice(call_, use);
    return Run({Undecoded{}});
  }

 private:
  Analyzer& analyzer() const { return call_.session().analyzer(); }

  void Report(const libraries::Flaw& flaw) {
    const libraries::StatusFacts facts = libraries::FactsOf(name(), flaw.status);
    CallSite site = call_.Site();
    site.stack = call_.Stack();
    call_.session().device().OnFailedCall();
    analyzer().OnLibraryRefusal(
        site, {facts.name, flaw.cause, flaw.hint.empty() ? facts.hint : flaw.hint, arguments()});
  }

  HookedCall& call_;
  LibraryArguments& arguments_;
  Status status_ = 0;  // the library's, once it has been called
};

// On a GPU the function runs outside any HookedCall, so that its calls of the driver are counted
// and order the program's work.
void OnUndecodedLibraryCall(const Binding& binding, Address caller) {
  Session* session = Session::Running();
  if (session == nullptr || !session->device().IsReal()) {
    HookedCall call(binding, caller);
    if (!call.session().device().IsReal()) RefuseOnCpuDevice(call, "");
  }
  Session::NoteUnseenWriter();
}

Status EnterLibrary(Word a, Word b, Word c, Word d, Word e, Word f, double x, double y,
                    LibraryArguments::OnStack rest) {
  const Binding& binding = *entered_binding;
  const Address caller = AddressOf(__builtin_return_address(0));
  LibraryArguments arguments{{a, b, c, d, e, f}, {x, y}};
  std::ranges::copy(rest, arguments.words.end() - rest.size());
  if (!HookedCall::IsChecked(binding, caller)) return arguments.PassTo(binding.entry.original);
  // A framework's handles and memory are its own affair, unless the CPU device has to do its work.
  Session* session = Session::Running();
  const bool is_on_cpu = session != nullptr && !session->device().IsReal();
  if (IsLibraryCode(caller) && !(is_on_cpu && AuthorOf(caller) == Author::kFramework)) {
    OnUndecodedLibraryCall(binding, caller);
    return arguments.PassTo(binding.entry.original);
  }
  HookedCall call(binding, caller);
  const libraries::CallRow& row = *libraries::FindRow(binding.entry.name);
  HookedLibraryCall decoded(call, row, arguments);
  return row.decode(decoded);
}

}  // namespace

HookRows LibraryHooks() {
  HookRows rows;
  for (const libraries::CallRow& row : libraries::AllRows()) {
    const bool cleans_up = row.name.find("Destroy") != std::string::npos;
    rows.push_back({row.name, reinterpret_cast<void*>(&EnterLibrary),
                    cleans_up ? Trait::kCleanUp : Trait::kNone});
  }
  rows.push_back({libraries::kHostFunctions});
  rows.push_back({"*", reinterpret_cast<void*>(&cudacheck_pass_through), Trait::kNoStatus});
  return rows;
}

}  // namespace cudacheck

void* cudacheck_before_passing(cudacheck::Address caller) {
  using namespace cudacheck;
  const Binding& binding = *entered_binding;
  if (HookedCall::IsChecked(binding, caller)) OnUndecodedLibraryCall(binding, caller);
  return binding.entry.original;
}
