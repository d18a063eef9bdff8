#include "device/gpu/twins.h"

#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>

#include "absl/strings/str_format.h"
#include "base/function_names.h"
#include "base/text.h"
#include "device/gpu/jit.h"

namespace cudacheck::gpu {
namespace {

constexpr size_t kMostNotes = 3;
// Frames grow by the bounds that they hold, and a recursion's depth is not known.
constexpr size_t kStackGrowth = 4;

// Those that a program can set.
constexpr CUfunction_attribute kSettableAttributes[] = {
    CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
    CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT,
    CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED,
    CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH,
    CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT,
    CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH,
    CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE};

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
      decoder_(context.stacks) {}

bool Twins::IsWanted(const std::string& kernel) const {
  const Options& options = context_.options;
  const auto matches = [&](const std::string& patterns) {
    return !patterns.empty() &&
           (MatchesAny(patterns, kernel) || MatchesAny(patterns, KernelName(kernel)));
  };
  return options.instrument && (options.kernels.empty() || matches(options.kernels)) &&
         !matches(options.skip_kernels);
}

void Twins::NoteUnchecked(const Twin& twin) {
  const absl::Status& why = twin.failure;
  if (why.ok() || noted_.size() >= kMostNotes || !noted_.emplace(why.message()).second) return;
  context_.sink.Note(absl::StrFormat("the kernel %s runs without inner checks: %s",
                                     KernelName(twin.kernel->info.name), why.message()));
}

const Twin& Twins::Find(const KnownKernel& kernel, Deferral deferral) {
  uint64_t context = CurrentContextId(driver_);
  if (context == 0) {  // a new thread's first call
    OriginalFunction(kernel);
    context = CurrentContextId(driver_);
  }
  const auto [entry, first] = twins_.try_emplace({&kernel, context, deferral}, Twin{&kernel});
  Twin& twin = entry->second;
  if (first && context != 0) {
    const RelaxedCapture relaxed(driver_);
    twin.failure = Load(kernel, context, deferral);
  }
  if (twin.checked != nullptr && std::exchange(twin.settings, settings_) != settings_) {
    twin.failure = ApplySettings(twin, contexts_[context]);
    if (!twin.failure.ok()) twin.checked = nullptr;
  }
  return twin;
}

absl::Status Twins::Load(const KnownKernel& kernel, uint64_t context, Deferral deferral) {
  const Registration& owner = *kernel.module;
  CUfunction original = context_.options.instrument ? OriginalFunction(kernel) : nullptr;
  if (original == nullptr) return absl::OkStatus();  // the launch will say why
  const absl::StatusOr<ModuleCode>& code = catalog_.CodeOf(owner);
  if (!code.ok()) return code.status();
  absl::StatusOr<Excerpt> excerpt = code->program->ExcerptFor(kernel.info.name);
  if (!excerpt.ok()) return excerpt.status();
  if (excerpt->needs_device_runtime && code->device_runtime.empty()) {
    return absl::NotFoundError("it calls a function that was built without PTX");
  }

  absl::flat_hash_map<std::string, Twin*> members;
  InstrumentOptions options{.may_defer = deferral == Deferral::kAllowed};
  bool wanted = false;
  for (const ptx::Symbol* symbol : excerpt->kernels) {
    const std::string& name = symbol->function->name;
    const KnownKernel* member =
        name == kernel.info.name ? &kernel : catalog_.FindKernel(owner, name);
    if (member == nullptr) continue;
    Twin& twin = twins_[{member, context, deferral}] = {member, OriginalFunction(*member)};
    twin.most_threads =
        FunctionAttribute(driver_, twin.original, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
    options.registers[name] = FunctionAttribute(driver_, twin.original, CU_FUNC_ATTRIBUTE_NUM_REGS);
    members[name] = &twin;
    wanted |= IsWanted(name);
  }
  if (!wanted) return absl::OkStatus();

  std::unique_ptr<ContextState>& state = contexts_[context].state;
  if (state == nullptr) {
    absl::StatusOr<std::unique_ptr<ContextState>> created = ContextState::Create(driver_);
    if (!created.ok()) return created.status();
    state = *std::move(created);
  }
  absl::StatusOr<InstrumentedModule> made = Instrument(*std::move(excerpt), options);
  if (!made.ok()) return made.status();
  InstrumentedModule& module =
      modules_.emplace_back(CheckedModule{&owner, context, *std::move(made)}).code;
  const absl::StatusOr<CUmodule> checked = Compile(
      driver_, std::exchange(module.ptx, {}),
      module.excerpt.needs_device_runtime ? code->device_runtime : std::span<const std::byte>());
  if (!checked.ok()) return checked.status();
  modules_.back().loaded = *checked;
  CUmodule original_module = nullptr;
  driver_.function_module(&original_module, original);
  if (absl::Status status = Link(modules_.back(), original_module, *state); !status.ok()) {
    return status;
  }
  for (const CheckedKernel& layout : module.kernels) {
    Twin* twin = members[layout.name];
    if (twin == nullptr) continue;
    twin->layout = &layout;
    twin->module = &module;
    twin->variables = &modules_.back().variables;
    twin->state = state.get();
    driver_.module_function(&twin->checked, *checked, layout.name.c_str());
    by_checked_[twin->checked] = twin;
  }
  return absl::OkStatus();
}

absl::Status Twins::Link(CheckedModule& made, CUmodule original, ContextState& state) {
  const Registration& owner = *made.owner;
  const InstrumentedModule& module = made.code;
  CUmodule checked = made.loaded;
  absl::Status status;
  const auto find = [&](CUmodule in, const std::string& name) {
    CUdeviceptr address = 0;
    size_t size = 0;
    if (driver_.module_variable(&address, &size, in, name.c_str()) != CUDA_SUCCESS) {
      status.Update(absl::NotFoundError("the driver does not show its variable " + name));
    }
    return Range{address, size};
  };
  const std::string& path = owner.binary;
  std::vector<uint64_t> links = {state.address(), decoder_.Add(module, path)};
  for (const ptx::Symbol* symbol : module.excerpt.linked) {
    const ptx::Variable& variable = *symbol->variable;
    const Range range = find(original, variable.name);
    links.push_back(range.begin);
    made.variables.emplace_back(symbol, range.begin);
    Announce(owner, variable.name,
             variable.space == ptx::StateSpace::kConst ? MemoryKind::kConstantVariable
             : variable.managed                        ? MemoryKind::kManaged
                                                       : MemoryKind::kGlobalVariable,
             range);
  }
  const Range array = find(checked, kLinksName);
  if (!status.ok()) return status;
  status = state.Copy(array.begin, AddressOf(links.data()), array.size);
  for (const ptx::Symbol* symbol : module.excerpt.reseeded) {
    const Range to = find(original, symbol->variable->name);
    const Range from = find(checked, SeedName(symbol->variable->name));
    if (status.ok()) status = state.Copy(to.begin, from.begin, to.size);
  }
  return status;
}

absl::Status Twins::ApplySettings(const Twin& twin, Context& context) {
  for (const CUfunction_attribute attribute : kSettableAttributes) {
    const int value = FunctionAttribute(driver_, twin.original, attribute);
    // If this fails, so will a launch that needs it, and the original then runs.
    if (value != FunctionAttribute(driver_, twin.checked, attribute)) {
      driver_.set_function_attribute(twin.checked, attribute, value);
    }
  }
  size_t stack_bytes = 0;
  driver_.limit(&stack_bytes, CU_LIMIT_STACK_SIZE);
  if (!twin.module->excerpt.recursive || stack_bytes == context.stack_bytes)
    return absl::OkStatus();
  const RelaxedCapture relaxed(driver_);
  const CUresult result = driver_.set_limit(CU_LIMIT_STACK_SIZE, stack_bytes * kStackGrowth);
  if (result == CUDA_SUCCESS) driver_.limit(&context.stack_bytes, CU_LIMIT_STACK_SIZE);
  // With function pointers the original is no way out.
  if (twin.module->excerpt.uses_function_pointers) return absl::OkStatus();
  return driver_.Check(result, "enlarging the stack for its recursion");
}

const Twin* Twins::FindByChecked(CUfunction function) const {
  const auto found = by_checked_.find(function);
  return found != by_checked_.end() ? found->second : nullptr;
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
  if (const KnownKernel* kernel = catalog_.FindKernel(module, symbol->function->name))
    Find(*kernel, Deferral::kAllowed);
}

bool Twins::HasTwins(const Registration& owner) const {
  return std::ranges::count(modules_, &owner, &CheckedModule::owner) != 0;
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
  absl::flat_hash_set<const InstrumentedModule*> gone;
  for (const CheckedModule& module : modules_) {
    if (!goes(module.owner, module.context)) continue;
    gone.insert(&module.code);
    decoder_.Remove(module.code);
    const ContextScope scope(driver_, contexts_[module.context].state->context());
    if (module.loaded != nullptr) driver_.unload_module(module.loaded);
  }
  absl::erase_if(twins_, [&](const auto& entry) {
    const Twin& twin = entry.second;
    if (!gone.contains(twin.module) && !goes(twin.kernel->module, std::get<1>(entry.first)))
      return false;
    absl::erase_if(by_checked_, [&](const auto& checked) { return checked.second == &twin; });
    return true;
  });
  modules_.remove_if([&](const CheckedModule& module) { return gone.contains(&module.code); });
}

std::unique_ptr<ContextState> Twins::ForgetContext(uint64_t context) {
  Unload(nullptr, context);
  auto entry = contexts_.extract(context);
  return entry.empty() ? nullptr : std::move(entry.mapped().state);
}

std::vector<ContextState*> Twins::States() const {
  std::vector<ContextState*> states;
  for (const auto& [id, context] : contexts_) {
    if (context.state != nullptr) states.push_back(context.state.get());
  }
  return states;
}

ContextState* Twins::CurrentState() const {
  const auto found = contexts_.find(CurrentContextId(driver_));
  return found != contexts_.end() ? found->second.state.get() : nullptr;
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
  for (const auto& [id, context] : contexts_) {
    if (context.state == nullptr || !context.state->HasNews()) continue;
    for (RecordedFault& fault : context.state->TakeFaults(when)) {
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
  std::vector<KernelFault> accesses;
  for (BadAccess& access : decoder_.Decode(std::move(faults))) {
    // The module may be unloaded before the observer has read the name.
    access.site.launch.kernel = *names_.emplace(access.site.launch.kernel).first;
    accesses.emplace_back(std::move(access));
  }
  return accesses;
}

}  // namespace cudacheck::gpu
