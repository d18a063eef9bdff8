#include "engine/decode/decoder.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>

#include "base/function_names.h"
#include "engine/code/addresses.h"
#include "engine/decode/builder.h"
#include "engine/decode/passes.h"
#include "engine/kernel_description.h"
#include "ptx/flag_use.h"

namespace cudacheck::engine {
namespace {

void FindFacts(const ptx::Symbol& symbol, KernelCode& code) {
  KernelFacts& facts = code.facts;
  facts.info = DescribeKernel(symbol);
  code.maps_shared = ptx::MayMapSharedMemory(symbol);
  code.uses_cluster = code.maps_shared || ptx::MayUseClusterBarrier(symbol);
  facts.sees_cluster = code.uses_cluster;
  code.parameter_bytes = facts.info.ParameterBytes();
  for (const ptx::FunctionAttribute& attribute : symbol.function->attributes) {
    if (attribute.name != "maxntid" && attribute.name != "reqntid") continue;
    uint64_t threads = 1;
    for (const uint64_t extent : attribute.values) threads *= extent;
    facts.max_threads = std::min<uint64_t>(facts.max_threads, threads);
  }
  for (const std::string& target : symbol.module->targets) {
    if (target.starts_with("sm_")) facts.target = std::strtoul(target.c_str() + 3, nullptr, 10);
  }
}

}  // namespace

std::unique_ptr<KernelCode> DecodeKernel(LoadedProgram& program, const ptx::Symbol& kernel) {
  static std::atomic<uint64_t> decoded = 0;
  auto code = std::make_unique<KernelCode>();
  code->program = &program;
  code->serial = ++decoded;
  FindFacts(kernel, *code);
  Decoder(program, *code).DecodeFrom(kernel);
  return code;
}

void Decoder::DecodeFrom(const ptx::Symbol& entry) {
  Callee(entry);
  // Decoding appends the functions that it finds.
  for (size_t next = 0; next < kernel_.functions.size(); ++next) Decode(kernel_.functions[next]);
  kernel_.facts.local_bytes = kernel_.entry().local_bytes;
  ListSites(kernel_);
  FindSharedUses(kernel_);
}

void Decoder::Decode(FunctionCode& function) {
  function.owned_by_library = IsOwnedByLibrary(function.source->name);
  Builder builder(*this, function);
  builder.LowerBody();
  Body& body = builder.body();
  OrderBlocks(body);
  InitialiseRegisters(builder);
  PropagateCopies(body);
  ClassifyAccesses(body, function, kernel_);
  TrackPointers(builder);
  PropagateCopies(body);
  FollowUnwrittenRegisters(builder);
  FuseAddresses(builder);
  if (function.source->is_kernel) HoistLaunchInvariants(body, function);
  if (EmitOps(body, function, kernel_)) return;
  function.prologue_ops = 0;
  Builder refusal(*this, function);
  refusal.LowerRefusal("a function with this many live registers");
  EmitOps(refusal.body(), function, kernel_);
}

const FunctionCode* Decoder::Callee(const ptx::Symbol& symbol) {
  FunctionCode*& code = functions_[symbol.function];
  if (code == nullptr)
    code = &kernel_.functions.emplace_back(FunctionCode{symbol.module, symbol.function});
  return code;
}

void Decoder::AllowIndirectCalls() {
  if (std::exchange(indirect_calls_, true)) return;
  for (const ptx::Symbol* symbol : program_.linked().IndirectCallees()) {
    kernel_.functions_by_address[program_.AddressOf(symbol)] = Callee(*symbol);
  }
}

Slot Decoder::ConstantSlot(const Row<uint32_t>& row) {
  const auto [known, is_new] = constant_rows_.try_emplace(row);
  if (is_new) known->second = AddConstant(row);
  return known->second;
}

Slot Decoder::AddConstant(const Row<uint32_t>& row) {
  kernel_.constants.push_back(row);
  return {Bank::kConstants, uint32_t((kernel_.constants.size() - 1) * sizeof row)};
}

Slot Decoder::ConstantSlot(uint64_t value, Width width) {
  const auto [known, is_new] = constants_.try_emplace({value, width});
  if (!is_new) return known->second;
  Row<uint32_t> row;
  for (int i = 0; i < kLanes; ++i) row[i] = width == Width::k64 ? value >> (i % 2 * 32) : value;
  if (width == Width::kPredicate) row[0] = value != 0 ? kAllLanes : 0;
  known->second = AddConstant(row);
  if (width == Width::k64) AddConstant(row);
  return known->second;
}

Slot Decoder::InputSlot(LaunchInput input) {
  for (const LaunchInput& known : kernel_.inputs) {
    input.offset = known.offset;
    if (input == known) return {Bank::kLaunch, input.offset};
  }
  input.offset = kernel_.launch_bytes;
  kernel_.launch_bytes += BytesOf(input.width);
  kernel_.inputs.push_back(input);
  return {Bank::kLaunch, input.offset};
}

uint32_t Decoder::RootIndex(const PointerRoot& root) {
  const auto known = std::ranges::find_if(kernel_.roots, [&](const PointerRoot& other) {
    return other.variable == root.variable && other.offset == root.offset;
  });
  const uint32_t index = known - kernel_.roots.begin();
  if (index == kernel_.roots.size()) kernel_.roots.push_back(root);
  return index;
}

std::optional<uint32_t> Decoder::SharedAddressOf(const ptx::Variable& variable) {
  if (variable.linkage == ptx::Linkage::kExtern) {
    if (kernel_.shared[0].name.empty()) kernel_.shared[0].name = variable.name;
    return SharedAddress(0);
  }
  if (variable.Size() > SharedAddress(0)) return std::nullopt;
  if (!shared_slots_.contains(&variable)) {
    uint64_t& total = kernel_.facts.static_shared_bytes;
    total = RoundUp(total, variable.Alignment()) + variable.Size();
  }
  return AddShared(&variable, {ptx::SourceName(variable.name), uint32_t(variable.Size())});
}

std::optional<uint32_t> Decoder::ReservedSharedAddress() {
  constexpr uint32_t kScratchBytes = 288;  // what cooperative_groups/details/memory.h counts on
  return AddShared(nullptr, {"the scratch space of cooperative groups", kScratchBytes, true});
}

std::optional<uint32_t> Decoder::AddShared(const ptx::Variable* key, SharedVariable variable) {
  uint32_t& slot = shared_slots_[key];
  if (slot == 0) {
    if (kernel_.shared.size() == (kernel_.maps_shared ? kSlotsOfRank : kSharedSlots))
      return std::nullopt;
    slot = kernel_.shared.size();
    kernel_.shared.push_back(std::move(variable));
  }
  return SharedAddress(slot);
}

}  // namespace cudacheck::engine
