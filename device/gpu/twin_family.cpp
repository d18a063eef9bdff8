#include "device/gpu/twin_family.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "base/assertion.h"

namespace cudacheck::gpu {
namespace {

// About what the driver takes to compile.
constexpr std::chrono::microseconds kTimePerStatement(100);
// One call of Thrust or CUB launches several kernels, and their waits add up.
constexpr size_t kMostStatementsAtOnce = 6000, kMostOfLibraryAtOnce = 1500;
constexpr uint64_t kFewestHotLaunches = 3;
constexpr size_t kFewestStatementsOfLongCompile = 1000;
// A deferring twin's frame grows by some 70 bytes in any case.
constexpr int kMostAddedLocalBytes = 100;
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

// Function pointers hold only within one module, and child grids have shapes of their own.
bool NeedsSingleTwin(const Excerpt& excerpt) {
  return excerpt.uses_function_pointers || excerpt.needs_device_runtime;
}

size_t StatementsOf(const Excerpt& excerpt) {
  size_t statements = 0;
  for (const auto* symbols : {&excerpt.kernels, &excerpt.functions}) {
    for (const ptx::Symbol* symbol : *symbols) statements += symbol->function->body.size();
  }
  return statements;
}

}  // namespace

TwinFamily::~TwinFamily() {
  AwaitCompiles();
  const ContextScope scope(tools_.driver, state_.context());
  const auto unload = [&](const Twin& twin) {
    tools_.decoder.Remove(twin.code);
    if (twin.loaded != nullptr) tools_.driver.unload_module(twin.loaded);
  };
  for (const auto& tiers : tiers_) {
    if (tiers->tuned) unload(*tiers->tuned);
    if (tiers->quick) unload(*tiers->quick);
  }
  for (CUmodule module : replaced_) tools_.driver.unload_module(module);
}

void TwinFamily::AwaitCompiles() {
  if (ahead_ != nullptr) tools_.compiler.Await(std::move(ahead_));
  for (const auto& tiers : tiers_) {
    if (tiers->compile != nullptr) tools_.compiler.Await(std::move(tiers->compile));
  }
}

size_t TwinFamily::IndexOf(const KnownKernel& member) const {
  const auto found = std::ranges::find(source_.members, &member, &Member::kernel);
  CHECK(found != source_.members.end());
  return found - source_.members.begin();
}

const KnownKernel* TwinFamily::KernelOf(CUfunction twin) const {
  const auto find = [&](const Twin& in) -> const KnownKernel* {
    const auto found = std::ranges::find(in.functions, twin);
    return found != in.functions.end() ? source_.members[found - in.functions.begin()].kernel
                                       : nullptr;
  };
  for (const auto& tiers : tiers_) {
    if (const KnownKernel* kernel = tiers->tuned ? find(*tiers->tuned) : nullptr) return kernel;
    if (const KnownKernel* kernel = tiers->quick ? find(*tiers->quick) : nullptr) return kernel;
  }
  return nullptr;
}

bool TwinFamily::MayWait() const {
  return std::ranges::any_of(source_.members, [](const Member& member) {
    return member.kernel != nullptr && member.kernel->info.may_wait;
  });
}

absl::flat_hash_map<std::string, uint32_t> TwinFamily::OriginalRegisters() const {
  absl::flat_hash_map<std::string, uint32_t> registers;
  for (const auto& [kernel, original, most_threads] : source_.members) {
    if (kernel == nullptr) continue;
    registers[kernel->info.name] =
        FunctionAttribute(tools_.driver, original, CU_FUNC_ATTRIBUTE_NUM_REGS);
  }
  return registers;
}

TwinFamily::Twin TwinFamily::MakeTwin(InstrumentOptions options, Tuning tuning) const {
  options.tuning = tuning;
  absl::StatusOr<InstrumentedModule> code = Instrument(source_.excerpt, options);
  if (!code.ok()) return {.options = std::move(options), .failure = code.status()};
  return {std::move(options), *std::move(code)};
}

TwinFamily::Tiers& TwinFamily::TiersFor(const TwinRequest& request) {
  bool fits_shape = !NeedsSingleTwin(source_.excerpt);
  for (const auto& tiers : tiers_) {
    if (tiers->first().options.may_defer != request.may_defer) continue;
    // The one for all shapes comes last. A launch that it does not cover will fail.
    if (!fits_shape || tiers->first().code.shape.Covers(request.shape)) return *tiers;
    fits_shape = false;
  }
  fits_shape &= !tools_.work_may_wait;  // another shape would need a load at a later launch
  // Blocks that wait for each other must all be resident, and a kernel may ask how many of its
  // child's are.
  const bool keeps_occupancy =
      request.is_cooperative || MayWait() || source_.excerpt.needs_device_runtime;
  const InstrumentOptions options{
      .registers = OriginalRegisters(),
      .may_defer = request.may_defer,
      .shape = fits_shape ? request.shape : LaunchShape(),
      .room = keeps_occupancy ? RegisterRoom::kNone : RegisterRoom::kForCalls,
      .architecture = CurrentArchitecture(tools_.driver)};
  return *tiers_.emplace_back(std::make_unique<Tiers>(MakeTiers(options)));
}

TwinFamily::Tiers TwinFamily::MakeTiers(const InstrumentOptions& options) const {
  const KnownKernel* kernel = source_.members.front().kernel;
  const size_t most = kernel != nullptr && kernel->info.is_of_library ? kMostOfLibraryAtOnce
                                                                      : kMostStatementsAtOnce;
  // Checks only add statements.
  if (StatementsOf(source_.excerpt) <= most) {
    Twin tuned = MakeTwin(options, Tuning::kFastToRun);
    if (tuned.code.counts.statements <= most) return {.tuned = std::move(tuned)};
  }
  return {.is_large = true, .quick = MakeTwin(options, Tuning::kFastToCompile)};
}

// It is only a guess. A launch that needs other code compiles its own.
bool TwinFamily::CompileAhead(const TwinFamily& other, InstrumentOptions options) {
  if (!tiers_.empty() || ahead_ != nullptr || NeedsSingleTwin(source_.excerpt)) return false;
  options.registers = OriginalRegisters();
  // A tuned template has a launch bound for each instance, and is launched with just that.
  uint32_t& width = options.shape.block[0];
  if (width == other.source_.members.front().most_threads)
    width = source_.members.front().most_threads;
  ahead_ = std::make_unique<BackgroundCompile>(
      tools_.driver, [this, options] { return MakeTwin(options, options.tuning).code; });
  return true;
}

absl::StatusOr<const InstrumentedModule*> TwinFamily::CodeFor(const TwinRequest& request) {
  const Twin& twin = TiersFor(request).first();
  if (twin.code.kernels.empty()) return twin.failure;
  return &twin.code;
}

absl::StatusOr<CUfunction> TwinFamily::FunctionFor(size_t member, const TwinRequest& request) {
  Twin& twin = Choose(TiersFor(request), request);
  if (twin.failure.ok() && std::exchange(twin.settings, tools_.settings) != tools_.settings)
    twin.failure = ApplySettings(twin);
  if (!twin.failure.ok()) return twin.failure;
  return twin.functions[member];
}

TwinFamily::Twin& TwinFamily::Choose(Tiers& tiers, const TwinRequest& request) {
  const InstrumentOptions& options = tiers.first().options;
  if (tiers.compile != nullptr && tiers.compile->IsDone() && !tools_.work_may_wait) {
    const RelaxedCapture relaxed(tools_.driver);
    const std::unique_ptr<BackgroundCompile> done = std::move(tiers.compile);
    tiers.tuned = {.code = done->TakeCode()};
    tiers.tuned->failure = Link(*tiers.tuned, done->Load());
  }
  // These launches could not move to another twin later.
  const bool is_final = request.is_for_graph || MayWait() || NeedsSingleTwin(source_.excerpt);
  if (is_final && !tiers.tuned && tiers.compile == nullptr)
    tiers.tuned = MakeTwin(options, Tuning::kFastToRun);
  if (tiers.tuned) CompileTuned(tiers);
  if (tiers.tuned && !tiers.tuned->functions.empty()) return *tiers.tuned;

  if (!tiers.quick) tiers.quick = MakeTwin(options, Tuning::kFastToCompile);
  Compile(*tiers.quick);
  if (tiers.quick->failure.ok()) CountQuickLaunch(tiers);
  return *tiers.quick;
}

// The program may have to wait for the compile as it ends, so that starts only once the kernel has
// been in use for a good part of the time that it will take.
void TwinFamily::CountQuickLaunch(Tiers& tiers) {
  if (tiers.tuned || tiers.compile != nullptr || !tools_.MayCompileInBackground()) return;
  const Twin& quick = *tiers.quick;
  const auto now = std::chrono::steady_clock::now() - tools_.compiler.waited();
  if (tiers.quick_launches++ == 0) tiers.first_launch = now;
  if (tiers.quick_launches < kFewestHotLaunches ||
      now - tiers.first_launch < kTimePerStatement * quick.code.counts.statements / 2) {
    return;
  }
  tiers.compile = std::make_unique<BackgroundCompile>(
      tools_.driver,
      [this, options = quick.options] { return MakeTwin(options, Tuning::kFastToRun).code; });
}

// A twin gives up its PTX when it is compiled, here or in the background.
absl::StatusOr<CUmodule> TwinFamily::Load(Twin& twin) {
  if (ahead_ == nullptr && twin.code.counts.statements >= kFewestStatementsOfLongCompile)
    tools_.before_long_compile(*this, twin.options);
  return tools_.compiler.Load(std::exchange(twin.code.ptx, {}), source_.device_runtime,
                              twin.code.kernels.front().name, std::move(ahead_));
}

void TwinFamily::Compile(Twin& twin) {
  if (twin.code.ptx.empty()) return;
  const RelaxedCapture relaxed(tools_.driver);
  twin.failure = Link(twin, Load(twin));
}

bool TwinFamily::Spills(const Twin& twin, CUmodule loaded) const {
  const auto local_bytes = [&](CUfunction function) {
    return FunctionAttribute(tools_.driver, function, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES);
  };
  CUfunction function = nullptr;
  tools_.driver.module_function(&function, loaded, twin.code.kernels.front().name.c_str());
  return FunctionAttribute(tools_.driver, function, CU_FUNC_ATTRIBUTE_NUM_REGS) <
             kRegistersForSpills &&
         local_bytes(function) - local_bytes(source_.members.front().original) >
             kMostAddedLocalBytes;
}

// Most kernels run best with all their threads resident, so only one that spills gets more
// registers.
void TwinFamily::CompileTuned(Tiers& tiers) {
  Twin& tuned = *tiers.tuned;
  if (tuned.code.ptx.empty()) return;
  const RelaxedCapture relaxed(tools_.driver);
  absl::StatusOr<CUmodule> loaded = Load(tuned);
  if (loaded.ok() && tuned.code.defers && tuned.options.room != RegisterRoom::kNone &&
      !tiers.is_large && Spills(tuned, *loaded)) {
    InstrumentOptions options = tuned.options;
    options.room = RegisterRoom::kForSpills;
    Twin roomy = MakeTwin(options, Tuning::kFastToRun);
    CHECK(roomy.failure.ok());  // it differs only in the cap
    if (const absl::StatusOr<CUmodule> better = Load(roomy); better.ok())
      replaced_.push_back(std::exchange(*loaded, *better));
  }
  tuned.failure = Link(tuned, loaded);
}

absl::Status TwinFamily::Link(Twin& twin, const absl::StatusOr<CUmodule>& loaded) {
  if (!loaded.ok()) return loaded.status();
  twin.loaded = *loaded;
  const Driver& driver = tools_.driver;
  std::vector<uint64_t> links = {state_.address(), tools_.decoder.Add(twin.code, source_.binary)};
  for (const auto& [symbol, address] : source_.variables) links.push_back(address);
  const absl::StatusOr<Range> array = VariableIn(driver, twin.loaded, kLinksName);
  if (!array.ok()) return array.status();
  absl::Status status = state_.Copy(array->begin, AddressOf(links.data()), array->size);
  for (size_t i = 0; i < source_.reseeded.size() && status.ok(); ++i) {
    const Range to = source_.reseeded[i];
    const absl::StatusOr<Range> from =
        VariableIn(driver, twin.loaded, SeedName(source_.excerpt.reseeded[i]->variable->name));
    status = from.ok() ? state_.Copy(to.begin, from->begin, to.size) : from.status();
  }
  if (!status.ok()) return status;
  for (const CheckedKernel& kernel : twin.code.kernels)
    driver.module_function(&twin.functions.emplace_back(), twin.loaded, kernel.name.c_str());
  return absl::OkStatus();
}

absl::Status TwinFamily::ApplySettings(const Twin& twin) {
  const Driver& driver = tools_.driver;
  for (size_t i = 0; i < source_.members.size(); ++i) {
    if (source_.members[i].kernel == nullptr) continue;
    for (const CUfunction_attribute attribute : kSettableAttributes) {
      const int value = FunctionAttribute(driver, source_.members[i].original, attribute);
      // If this fails, so will a launch that needs it, and the original then runs.
      if (value != FunctionAttribute(driver, twin.functions[i], attribute))
        driver.set_function_attribute(twin.functions[i], attribute, value);
    }
  }
  size_t stack_bytes = 0;
  driver.limit(&stack_bytes, CU_LIMIT_STACK_SIZE);
  if (!source_.excerpt.recursive || stack_bytes == state_.stack_bytes) return absl::OkStatus();
  const RelaxedCapture relaxed(driver);
  const CUresult result = driver.set_limit(CU_LIMIT_STACK_SIZE, stack_bytes * kStackGrowth);
  if (result == CUDA_SUCCESS) driver.limit(&state_.stack_bytes, CU_LIMIT_STACK_SIZE);
  // With function pointers the original is no way out.
  if (source_.excerpt.uses_function_pointers) return absl::OkStatus();
  return driver.Check(result, "enlarging the stack for its recursion");
}

}  // namespace cudacheck::gpu
