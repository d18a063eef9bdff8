#include "engine/decode/linked_program.h"

#include <atomic>
#include <cstring>
#include <set>

#include "absl/strings/str_cat.h"
#include "engine/code/addresses.h"
#include "engine/decode/decoder.h"

namespace cudacheck::engine {
namespace {

using Kind = ptx::Operand::Kind;

bool Defines(const Symbol& symbol) {
  return symbol.function != nullptr ? symbol.function->defined
                                    : symbol.variable->linkage != ptx::Linkage::kExtern;
}

ptx::Linkage LinkageOf(const Symbol& symbol) {
  return symbol.function != nullptr ? symbol.function->linkage : symbol.variable->linkage;
}

int Strength(const Symbol& symbol) {
  return !Defines(symbol) ? 0 : LinkageOf(symbol) == ptx::Linkage::kWeak ? 1 : 2;
}

}  // namespace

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

const KernelCode& LinkedKernel::code() const {
  std::call_once(decoded_, [&] { code_ = DecodeKernel(program_, symbol_); });
  return *code_;
}

LinkedProgram::LinkedProgram(std::vector<ptx::Module> modules, std::string_view binary,
                             DeviceMemory& memory, Lowering lowering)
    : modules_(std::move(modules)),
      binary_(binary),
      memory_(memory),
      lowering_(lowering),
      local_names_(modules_.size()) {
  for (const ptx::Module& module : modules_) {
    for (const auto& item : module.items) {
      if (const auto* variable = std::get_if<ptx::Variable>(&item)) {
        Declare(module, variable->name, variable->linkage, {&module, variable});
      } else if (const auto* function = std::get_if<ptx::Function>(&item)) {
        Declare(module, function->name, function->linkage, {&module, nullptr, function});
      } else if (const auto* alias = std::get_if<ptx::Alias>(&item)) {
        const Symbol *name = Find(module, alias->name), *target = Find(module, alias->target);
        if (name != nullptr && target != nullptr)
          Declare(module, alias->name, LinkageOf(*name), *target);
      }
    }
  }
}

LinkedProgram::~LinkedProgram() {
  for (const ProgramVariable& variable : variables_) memory_.Free(variable.range.begin);
}

void LinkedProgram::Declare(const ptx::Module& module, const std::string& name,
                            ptx::Linkage linkage, Symbol symbol) {
  Names& names =
      linkage == ptx::Linkage::kInternal ? local_names_[&module - modules_.data()] : global_names_;
  Symbol*& known = names[name];
  if (known == nullptr) {
    known = &symbols_.emplace_back(symbol);
  } else if (Strength(symbol) > Strength(*known)) {
    *known = symbol;
  }
}

const Symbol* LinkedProgram::Find(const ptx::Module& module, const std::string& name) const {
  for (const Names* names : {&local_names_[&module - modules_.data()], &global_names_}) {
    if (const auto found = names->find(name); found != names->end()) return found->second;
  }
  return nullptr;
}

absl::StatusOr<std::unique_ptr<Program>> LinkedProgram::Link(std::vector<ptx::Module> modules,
                                                             std::string_view binary,
                                                             DeviceMemory& memory,
                                                             Lowering lowering) {
  std::unique_ptr<LinkedProgram> program(
      new LinkedProgram(std::move(modules), binary, memory, lowering));
  for (Symbol& symbol : program->symbols_) {
    if (absl::Status status = program->Place(symbol); !status.ok()) return status;
  }
  for (const Symbol& symbol : program->symbols_) {
    if (symbol.variable != nullptr && symbol.address != 0) program->Initialise(symbol);
  }
  return program;
}

absl::Status LinkedProgram::Place(Symbol& symbol) {
  if (const ptx::Function* function = symbol.function) {
    static std::atomic<uint64_t> functions = 0;
    symbol.address = kFunctionWindow + 16 * ++functions;
    if (!function->is_kernel || !function->defined) return absl::OkStatus();
    auto& kernel = kernels_[symbol.address] = std::make_unique<LinkedKernel>(*this, symbol);
    kernels_by_name_.try_emplace(function->name, kernel.get());
    return absl::OkStatus();
  }
  const ptx::Variable& variable = *symbol.variable;
  const bool is_constant = variable.space == ptx::StateSpace::kConst;
  if (!Defines(symbol) || variable.type >= ptx::Type::kTexRef ||
      (!is_constant && variable.space != ptx::StateSpace::kGlobal)) {
    return absl::OkStatus();
  }
  const MemoryKind kind = variable.managed ? MemoryKind::kManaged
                          : is_constant    ? MemoryKind::kConstantVariable
                                           : MemoryKind::kGlobalVariable;
  const std::optional<Address> address = memory_.Allocate(variable.Size(), kind);
  if (!address) {
    return absl::ResourceExhaustedError(
        absl::StrCat("no room for the ", variable.Size(), " bytes of ", variable.name));
  }
  symbol.address = *address;
  variables_.push_back({variable.name, kind, {*address, variable.Size()}});
  return absl::OkStatus();
}

uint64_t LinkedProgram::Evaluate(const ptx::Module& module, const ptx::Operand& operand,
                                 ptx::Type type) const {
  if (operand.kind == Kind::kMasked) {
    const uint64_t mask = operand.value;
    return (Evaluate(module, operand.parts[0], ptx::Type::kU64) & mask) >>
           std::countr_zero(mask) % 64;
  }
  if (operand.kind != Kind::kName && operand.kind != Kind::kGeneric)
    return LiteralBits(operand, type);
  const Symbol* symbol = Find(module, operand.name);
  return (symbol != nullptr ? symbol->address : 0) + operand.value;
}

void LinkedProgram::Initialise(const Symbol& symbol) {
  const ptx::Variable& variable = *symbol.variable;
  const uint32_t size = ptx::SizeOf(variable.type);
  std::vector<std::byte> bytes(size * variable.initializer.size());
  for (size_t i = 0; i < variable.initializer.size(); ++i) {
    const uint64_t bits = Evaluate(*symbol.module, variable.initializer[i], variable.type);
    std::memcpy(&bytes[i * size], &bits, std::min(size, 8u));
  }
  memory_.Copy(symbol.address, reinterpret_cast<Address>(bytes.data()),
               std::min<uint64_t>(bytes.size(), variable.Size()));
}

Kernel* LinkedProgram::FindKernel(std::string_view name) {
  const auto found = kernels_by_name_.find(std::string(name));
  return found != kernels_by_name_.end() ? found->second : nullptr;
}

Kernel* LinkedProgram::KernelAt(Address address) {
  const auto found = kernels_.find(address);
  return found != kernels_.end() ? found->second.get() : nullptr;
}

std::vector<const Symbol*> LinkedProgram::AddressTaken() const {
  std::vector<const Symbol*> taken;
  std::set<const Symbol*> seen;
  for (const Symbol& holder : symbols_) {
    const auto note = [&](const ptx::Operand& operand) {
      const ptx::Operand& named = operand.kind == Kind::kMasked ? operand.parts[0] : operand;
      const Symbol* symbol = named.name.empty() ? nullptr : Find(*holder.module, named.name);
      if (symbol != nullptr && symbol->function != nullptr && symbol->function->defined &&
          !symbol->function->is_kernel && seen.insert(symbol).second) {
        taken.push_back(symbol);
      }
    };
    if (holder.variable != nullptr) {
      std::ranges::for_each(holder.variable->initializer, note);
      continue;
    }
    for (const ptx::Statement& statement : holder.function->body) {
      const auto* instruction = std::get_if<ptx::Instruction>(&statement);
      if (instruction != nullptr && instruction->opcode == "mov") {
        std::ranges::for_each(instruction->operands, note);
      }
    }
  }
  return taken;
}

}  // namespace cudacheck::engine
