// The modules of a fatbinary, linked by name.
#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "engine/code/kernel_code.h"
#include "engine/memory/device_memory.h"

namespace cudacheck::engine {

class Builder;
class LinkedProgram;

// Turns the builder's current PTX instruction into ops. The decoder knows no opcode but `bra`.
using Lowering = void (*)(Builder&);

// What a name at the top of a module stands for.
struct Symbol {
  const ptx::Module* module = nullptr;
  const ptx::Variable* variable = nullptr;
  const ptx::Function* function = nullptr;
  Address address = 0;  // 0 for a shared variable, a texture, or a variable that nobody defines
};

class LinkedKernel : public Kernel {
 public:
  LinkedKernel(LinkedProgram& program, const Symbol& symbol) : program_(program), symbol_(symbol) {}
  const KernelFacts& facts() const override { return code().facts; }
  const KernelCode& code() const override;

 private:
  LinkedProgram& program_;
  const Symbol& symbol_;
  mutable std::once_flag decoded_;
  mutable std::unique_ptr<KernelCode> code_;
};

class LinkedProgram : public Program {
 public:
  static absl::StatusOr<std::unique_ptr<Program>> Link(std::vector<ptx::Module> modules,
                                                       std::string_view binary,
                                                       DeviceMemory& memory, Lowering lowering);
  ~LinkedProgram() override;

  Kernel* FindKernel(std::string_view name) override;
  std::span<const ProgramVariable> variables() const override { return variables_; }

  const Symbol* Find(const ptx::Module& module, const std::string& name) const;
  Kernel* KernelAt(Address address) override;
  // The functions that an indirect call might reach.
  std::vector<const Symbol*> AddressTaken() const;
  std::span<const ptx::Module> modules() const { return modules_; }
  const std::string& binary() const override { return binary_; }
  Lowering lowering() const { return lowering_; }

 private:
  using Names = absl::flat_hash_map<std::string, Symbol*>;

  LinkedProgram(std::vector<ptx::Module> modules, std::string_view binary, DeviceMemory& memory,
                Lowering lowering);
  void Declare(const ptx::Module& module, const std::string& name, ptx::Linkage linkage,
               Symbol symbol);
  absl::Status Place(Symbol& symbol);
  void Initialise(const Symbol& symbol);
  uint64_t Evaluate(const ptx::Module& module, const ptx::Operand& operand, ptx::Type type) const;

  const std::vector<ptx::Module> modules_;
  const std::string binary_;
  DeviceMemory& memory_;
  const Lowering lowering_;
  std::deque<Symbol> symbols_;
  std::vector<Names> local_names_;  // by module
  Names global_names_;
  std::vector<ProgramVariable> variables_;
  absl::flat_hash_map<Address, std::unique_ptr<LinkedKernel>> kernels_;
  absl::flat_hash_map<std::string, LinkedKernel*> kernels_by_name_;
};

// The bits of a literal as a value of the type.
uint64_t LiteralBits(const ptx::Operand& literal, ptx::Type type);

}  // namespace cudacheck::engine
