#include "device/gpu/twins.h"

#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <functional>

#include "absl/strings/str_format.h"
#include "base/function_names.h"
#include "base/text.h"
#include "base/usable_cores.h"
#include "engine/kernel_description.h"

namespace cudacheck::gpu {
namespace {

constexpr size_t kMostNotes = 3;
constexpr uint32_t kMostCompilesAhead = 8;

bool IsOnAnotherDevice(const ObjectTable& table, const RecordedFault& fault) {
  const std::optional<Object> object = table.AllocationAt(fault.record.address);
  return object && object->device && *object->device != fault.device;
}

}  // namespace

Twins::Twins(const Driver& driver, const DeviceContext& context, Catalog& catalog,
             ObjectTable& table)
    : driver_(driver),
      context_(context),
      catalog_(catalog),
      table_(table),
      tools_{driver, {driver, context.sink}, FaultDecoder(context.stacks)} {
  tools_.before_long_compile = std::bind_front(&Twins::CompileOtherInstances, this);
}

bool Twins::IsWanted(const std::string& kernel) const {
  const Options& options = context_.options;
  const auto matches = [&](const std::string& patterns) {
    return !patterns.empty() &&
           (MatchesAny(patterns, kernel) || MatchesAny(patterns, KernelName(kernel)));
  };
  return options.instrument && (options.kernels.empty() || matches(options.kernels)) &&
         !matches(options.skip_kernels);
}

void Twins::NoteUnchecked(const KnownKernel& kernel, const absl::Status& why) {
  if (why.ok() || noted_.size() >= kMostNotes || !noted_.emplace(why.message()).second) return;
  context_.sink.Note(absl::StrFormat("the kernel %s runs without inner checks: %s",
                                     KernelName(kernel.info.name), why.message()));
}

const absl::StatusOr<TwinFamily*>& Twins::FamilyOf(const KnownKernel& kernel) {
  uint64_t context = CurrentContextId(driver_);
  if (context == 0) {  // a new thread's first call
    OriginalFunction(driver_, kernel);
    context = CurrentContextId(driver_);
  }
  const auto [entry, first] = family_of_.try_emplace({&kernel, context}, nullptr);
  absl::StatusOr<TwinFamily*>& family = entry->second;
  if (first && context != 0) {
    const RelaxedCapture relaxed(driver_);
    family = MakeFamily(kernel, context);
  }
  return family;
}

absl::StatusOr<TwinFamily*> Twins::MakeFamily(const KnownKernel& kernel, uint64_t context) {
  const Registration& owner = *kernel.module;
  CUfunction original = context_.options.instrument ? OriginalFunction(driver_, kernel) : nullptr;
  if (original == nullptr) return nullptr;  // the launch will say why
  const absl::StatusOr<ModuleCode>& code = catalog_.CodeOf(owner);
  if (!code.ok()) return code.status();
  absl::StatusOr<Excerpt> excerpt = code->program->ExcerptFor(kernel.info.name);
  if (!excerpt.ok()) return excerpt.status();
  TwinFamily::Source source{.excerpt = *std::move(excerpt), .binary = owner.binary};
  if (source.excerpt.needs_device_runtime) {
    source.device_runtime = code->device_runtime;
    if (source.device_runtime.empty())
      return absl::NotFoundError("it calls a function that was built without PTX");
  }

  bool wanted = false;
  for (const ptx::Symbol* symbol : source.excerpt.kernels) {
    const std::string& name = symbol->function->name;
    TwinFamily::Member& member = source.members.emplace_back();
    member.kernel = name == kernel.info.name ? &kernel : catalog_.FindKernel(owner, name);
    if (member.kernel == nullptr) continue;
    member.original = OriginalFunction(driver_, *member.kernel);
    member.most_threads =
        FunctionAttribute(driver_, member.original, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
    wanted |= IsWanted(name);
  }
  if (!wanted) return nullptr;

  if (!states_.contains(context)) {
    absl::StatusOr<std::unique_ptr<ContextState>> created = ContextState::Create(driver_);
    if (!created.ok()) return created.status();
    states_[context] = *std::move(created);
  }
  if (absl::Status status = LinkVariables(owner, original, source); !status.ok()) return status;
  families_.push_back({&owner, context,
                       std::make_unique<TwinFamily>(std::move(source), *states_[context], tools_)});
  TwinFamily* family = families_.back().family.get();
  for (const TwinFamily::Member& member : family->source().members) {
    if (member.kernel != nullptr) family_of_[{member.kernel, context}] = family;
  }
  return family;
}

// A program that uses one instance of a template mostly goes on to the others. Each gets an idle
// core, so all are done at about the time when the program's own wait ends.
void Twins::CompileOtherInstances(const TwinFamily& family, const InstrumentOptions& options) {
  const KnownKernel* kernel = family.source().members.front().kernel;

  if (kernel == nullptr || !tools_.MayCompileInBackground()) return;
  const std::string name = KernelName(kernel->info.name);
  uint32_t idle_cores = std::min(UsableCores() - 1, kMostCompilesAhead);
  for (const RegisteredKernel& registered : kernel->module->kernels) {
    if (idle_cores == 0) return;
    if (KernelName(registered.name) != name) continue;
    const KnownKernel* instance = catalog_.FindKernel(*kernel->module, registered.name);
    TwinFamily* other = instance != nullptr ? FamilyOf(*instance).value_or(nullptr) : nullptr;
    if (other != nullptr && other->CompileAhead(family, options)) --idle_cores;
  }
}

absl::Status Twins::LinkVariables(const Registration& owner, CUfunction original,
                                  TwinFamily::Source& source) {
  CUmodule module = nullptr;
  driver_.function_module(&module, original);
  for (const ptx::Symbol* symbol : source.excerpt.linked) {
    const ptx::Variable& variable = *symbol->variable;
    const absl::StatusOr<Range> range = VariableIn(driver_, module, variable.name);
    if (!range.ok()) return range.status();
    source.variables.emplace_back(symbol, range->begin);
    Announce(owner, variable.name, KindOf(variable), *range);
  }
  for (const ptx::Symbol* symbol : source.excerpt.reseeded) {
    const absl::StatusOr<Range> range = VariableIn(driver_, module, symbol->variable->name);
    if (!range.ok()) return range.status();
    source.reseeded.push_back(*range);
  }
  return absl::OkStatus();
}

const KnownKernel* Twins::KernelOf(CUfunction twin) const {
  for (const OwnedFamily& owned : families_) {
    if (const KnownKernel* kernel = owned.family->KernelOf(twin)) return kernel;
  }
  return nullptr;
}

void Twins::EndCompiles() {
  tools_.is_exiting = true;
  for (const OwnedFamily& owned : families_) owned.family->AwaitCompiles();
}

void Twins::Announce(const Registration& module, const std::string& name, MemoryKind kind,
                     Range range) {
  const uint64_t context = CurrentContextId(driver_);
  if (range.size == 0) return;
  if (variables_.try_emplace(range.begin, Variable{&module, context}).second) {
    Object object{.range = range, .kind = MemoryKind::kGlobalVariable, .context = context};
    if (kind != MemoryKind::kManaged) object.device = CurrentDevice(driver_);
    table_.Add(object);
  }
  // Told again each time, since each GPU has a variable of its own behind the one host symbol.
  const std::vector<RegisteredVariable>& registered = module.variables;
  const auto known =
      std::ranges::find_if(registered, [&](const auto& v) { return name == v.name; });
  context_.observer.OnVariable(*names_.insert(name).first, kind, range,
                               known != registered.end() ? AddressOf(known->stand_in) : 0,
                               CurrentDevice(driver_));
}

void Twins::PrepareVariable(const Registration& module, const std::string& name) {
  if (!context_.options.instrument) return;
  const absl::StatusOr<ModuleCode>& code = catalog_.CodeOf(module);
  const ptx::Symbol* symbol = code.ok() ? code->program->KernelToReseed(name) : nullptr;
  if (symbol == nullptr) return;
  const KnownKernel* kernel = catalog_.FindKernel(module, symbol->function->name);
  TwinFamily* family = kernel != nullptr ? FamilyOf(*kernel).value_or(nullptr) : nullptr;
  // If this fails, a launch will say so.
  if (family != nullptr) family->FunctionFor(family->IndexOf(*kernel), {}).IgnoreError();
}

bool Twins::HasTwins(const Registration& owner) const {
  return std::ranges::count(families_, &owner, &OwnedFamily::owner) != 0;
}

void Twins::Unload(const Registration* owner, uint64_t context) {
  const auto goes = [&](const Registration* its_owner, uint64_t its_context) {
    return owner != nullptr ? its_owner == owner : its_context == context;
  };
  absl::erase_if(variables_, [&](const auto& entry) {
    if (!goes(entry.second.registration, entry.second.context)) return false;
    table_.Remove(entry.first);
    context_.observer.OnAddressReleased(entry.first);
    return true;
  });
  absl::erase_if(family_of_, [&](const auto& entry) {
    const auto [kernel, its_context] = entry.first;
    return goes(kernel->module, its_context);
  });
  std::erase_if(families_,
                [&](const OwnedFamily& owned) { return goes(owned.owner, owned.context); });
}

std::unique_ptr<ContextState> Twins::ForgetContext(uint64_t context) {
  Unload(nullptr, context);
  auto entry = states_.extract(context);
  return entry.empty() ? nullptr : std::move(entry.mapped());
}

std::vector<ContextState*> Twins::States() const {
  std::vector<ContextState*> states;
  states.reserve(states_.size());
  for (const auto& [id, state] : states_) states.push_back(state.get());
  return states;
}

ContextState* Twins::CurrentState() const {
  const auto found = states_.find(CurrentContextId(driver_));
  return found != states_.end() ? found->second.get() : nullptr;
}

// A probe also survives in the device's heap, and in the variables of other modules.
bool Twins::IsOrdinaryHostMemory(Address address) const {
  char byte = 0;
  const iovec here{&byte, 1}, there{PointerTo(address), 1};
  return !AskAbout(driver_, address) && process_vm_readv(getpid(), &here, 1, &there, 1, 0) == 1 &&
         DeviceAttribute(driver_, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS) != 0;
}

// The driver maps whole pages, so an argument that points between allocations survives its probe.
bool Twins::IsInGap(const FaultRecord& record) const {
  return record.note >> OriginNote::kKindShift == OriginNote::kArgument &&
         table_.SharesPageWithAllocation(record.address) && !AskAbout(driver_, record.address);
}

std::vector<KernelFault> Twins::TakeFaults(Collection when) {
  std::vector<RecordedFault> faults;
  for (const auto& [id, state] : states_) {
    if (!state->HasNews()) continue;
    for (RecordedFault& fault : state->TakeFaults(when)) {
      FaultRecord& record = fault.record;
      if (record.state == FaultRecord::kSurvived && IsOnAnotherDevice(table_, fault)) {
        context_.sink.ReportLapse({"out-of-bounds", "in kernels, for some memory of other GPUs"});
        continue;
      }
      if (record.state == FaultRecord::kSurvived && IsInGap(record))
        record.state = FaultRecord::kOutside;
      if (record.state != FaultRecord::kSurvived || IsOrdinaryHostMemory(record.address)) {
        faults.push_back(fault);
      }
    }
  }
  if (faults.empty()) return {};
  std::vector<KernelFault> decoded = tools_.decoder.Decode(faults);
  for (KernelFault& fault : decoded) {
    // The module may be unloaded before the observer has read the name.
    std::string_view& kernel =
        *std::visit([](auto& each) { return &each.site.launch.kernel; }, fault);
    kernel = *names_.emplace(kernel).first;
  }
  return decoded;
}

}  // namespace cudacheck::gpu
