#include "engine/decode/loaded_program.h"

#include <atomic>
#include <cstring>

#include "absl/strings/str_cat.h"
#include "engine/calls/grid_barrier.h"
#include "engine/code/addresses.h"
#include "engine/decode/decoder.h"
#include "engine/kernel_description.h"

namespace cudacheck::engine {

using Kind = ptx::Operand::Kind;

uint64_t LiteralBits(const ptx::Operand& literal, ptx::Type type) {
  if (type != ptx::Type::kF32 && type != ptx::Type::kF64) return literal.value;
  if (literal.kind == (type == ptx::Type::kF32 ? Kind::kFloat32 : Kind::kFloat64)) {
    return literal.value;
  }
  const double value = literal.kind == Kind::kFloat64 ? std::bit_cast<double>(literal.value)
                       : literal.kind == Kind::kFloat32
                           ? std::bit_cast<float>(uint32_t(literal.value))
                           : double(literal.value);
  return type == ptx::Type::kF32 ? std::bit_cast<uint32_t>(float(value))
                                 : std::bit_cast<uint64_t>(value);
}

const KernelCode& LoadedKernel::code() const {
  std::call_once(decoded_, [&] { code_ = DecodeKernel(program_, symbol_); });
  return *code_;
}

LoadedProgram::~LoadedProgram() {
  for (const ProgramVariable& variable : variables_) memory_.Free(variable.range.begin);
}

absl::StatusOr<std::unique_ptr<Program>> LoadedProgram::Load(std::vector<ptx::Module> modules,
                                                             std::string_view binary,
                                                             DeviceMemory& memory,
                                                             Lowering lowering) {
  SupplyGridBarrier(modules);
  auto linked = std::make_unique<const ptx::LinkedProgram>(std::move(modules));
  std::unique_ptr<LoadedProgram> program(new LoadedProgram(*linked, binary, memory, lowering));
  std::vector<const ptx::Symbol*> symbols;
  for (const ptx::Symbol& symbol : linked->symbols()) symbols.push_back(&symbol);
  program->owned_ = std::move(linked);
  if (absl::Status status = program->SetUp(symbols); !status.ok()) return status;
  return program;
}

absl::StatusOr<std::unique_ptr<Program>> LoadedProgram::Borrow(
    const ptx::LinkedProgram& linked, std::string_view binary,
    std::span<const ptx::Symbol* const> symbols, const PlacedVariables& placed,
    DeviceMemory& memory, Lowering lowering) {
  std::unique_ptr<LoadedProgram> program(new LoadedProgram(linked, binary, memory, lowering));
  program->addresses_.insert(placed.begin(), placed.end());
  if (absl::Status status = program->SetUp(symbols); !status.ok()) return status;
  return program;
}

absl::Status LoadedProgram::SetUp(std::span<const ptx::Symbol* const> symbols) {
  for (const ptx::Symbol* symbol : symbols) {
    if (absl::Status status = Allocate(*symbol); !status.ok()) return status;
  }
  for (const ptx::Symbol* symbol : symbols) {
    if (symbol->variable != nullptr && AddressOf(symbol) != 0) Initialise(*symbol);
  }
  return absl::OkStatus();
}

Address LoadedProgram::AddressOf(const ptx::Symbol* symbol) const {
  const auto found = addresses_.find(symbol);
  return found != addresses_.end() ? found->second : 0;
}

absl::Status LoadedProgram::Allocate(const ptx::Symbol& symbol) {
  const std::string name = ptx::SourceName(symbol.name());
  if (symbol.function != nullptr) {
    constexpr uint64_t kFunctionSpacing = 16;
    static std::atomic<uint64_t> functions = 0;
    const Address address = addresses_[&symbol] = kFunctionWindow + kFunctionSpacing * ++functions;
    if (!symbol.IsDefinedKernel()) return absl::OkStatus();
    auto& kernel = kernels_[address] = std::make_unique<LoadedKernel>(*this, symbol);
    kernels_by_name_.try_emplace(name, kernel.get());
    return absl::OkStatus();
  }
  const ptx::Variable& variable = *symbol.variable;
  if (variable.linkage == ptx::Linkage::kExtern || variable.type >= ptx::Type::kTexRef ||
      (variable.space != ptx::StateSpace::kConst && variable.space != ptx::StateSpace::kGlobal)) {
    return absl::OkStatus();
  }
  const MemoryKind kind = KindOf(variable);
  const std::optional<Address> address = memory_.Allocate(variable.Size(), kind);
  if (!address) {
    return absl::ResourceExhaustedError(
        absl::StrCat("no room for the ", variable.Size(), " bytes of ", name));
  }
  addresses_[&symbol] = *address;
  variables_.push_back({name, kind, {*address, variable.Size()}});
  return absl::OkStatus();
}

uint64_t LoadedProgram::Evaluate(const ptx::Operand& operand, ptx::Type type) const {
  if (operand.kind == Kind::kMasked) {
    const uint64_t mask = operand.value;
    return (Evaluate(operand.parts[0], ptx::Type::kU64) & mask) >> std::countr_zero(mask) % 64;
  }
  if (operand.kind != Kind::kName && operand.kind != Kind::kGeneric)
    return LiteralBits(operand, type);
  return AddressOf(linked_.Find(operand.name)) + operand.value;
}

void LoadedProgram::Initialise(const ptx::Symbol& symbol) {
  const ptx::Variable& variable = *symbol.variable;
  const uint32_t size = ptx::SizeOf(variable.type);
  std::vector<std::byte> bytes(size * variable.initializer.size());
  for (size_t i = 0; i < variable.initializer.size(); ++i) {
    const uint64_t bits = Evaluate(variable.initializer[i], variable.type);
    std::memcpy(&bytes[i * size], &bits, std::min(size, 8u));
  }
  memory_.Copy(AddressOf(&symbol), reinterpret_cast<Address>(bytes.data()),
               std::min<uint64_t>(bytes.size(), variable.Size()));
}

Kernel* LoadedProgram::FindKernel(std::string_view name) {
  const auto found = kernels_by_name_.find(std::string(name));
  return found != kernels_by_name_.end() ? found->second : nullptr;
}

Kernel* LoadedProgram::KernelAt(Address address) {
  const auto found = kernels_.find(address);
  return found != kernels_.end() ? found->second.get() : nullptr;
}

}  // namespace cudacheck::engine
