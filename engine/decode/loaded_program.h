// A linked program in the CPU device's memory: its variables are allocated and initialised, and its
// functions have addresses.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "engine/code/kernel_code.h"
#include "engine/memory/device_memory.h"
#include "ptx/linker.h"

namespace cudacheck::engine {

class Builder;
class LoadedProgram;

// Turns the builder's current PTX instruction into ops.
using Lowering = void (*)(Builder&);

class LoadedKernel : public Kernel {
 public:
  LoadedKernel(LoadedProgram& program, const ptx::Symbol& symbol)
      : program_(program), symbol_(symbol) {}
  const KernelFacts& facts() const override { return code().facts; }
  const KernelCode& code() const override;

 private:
  LoadedProgram& program_;
  const ptx::Symbol& symbol_;
  mutable std::once_flag decoded_;
  mutable std::unique_ptr<KernelCode> code_;
};

class LoadedProgram : public Program {
 public:
  static absl::StatusOr<std::unique_ptr<Program>> Load(std::vector<ptx::Module> modules,
                                                       std::string_view binary,
                                                       DeviceMemory& memory, Lowering lowering);
  // As Engine::Borrow.
  static absl::StatusOr<std::unique_ptr<Program>> Borrow(
      const ptx::LinkedProgram& linked, std::string_view binary,
      std::span<const ptx::Symbol* const> symbols, const PlacedVariables& placed,
      DeviceMemory& memory, Lowering lowering);
  ~LoadedProgram() override;

  Kernel* FindKernel(std::string_view name) override;
  std::span<const ProgramVariable> variables() const override { return variables_; }

  Kernel* KernelAt(Address address) override;
  const std::string& binary() const override { return binary_; }
  const ptx::LinkedProgram& linked() const { return linked_; }
  // 0 for a shared variable, a texture, or a variable that no module defines.
  Address AddressOf(const ptx::Symbol* symbol) const;
  Lowering lowering() const { return lowering_; }

 private:
  LoadedProgram(const ptx::LinkedProgram& linked, std::string_view binary, DeviceMemory& memory,
                Lowering lowering)
      : linked_(linked), binary_(binary), memory_(memory), lowering_(lowering) {}
  absl::Status SetUp(std::span<const ptx::Symbol* const> symbols);
  absl::Status Allocate(const ptx::Symbol& symbol);
  void Initialise(const ptx::Symbol& symbol);
  uint64_t Evaluate(const ptx::Operand& operand, ptx::Type type) const;

  std::unique_ptr<const ptx::LinkedProgram> owned_;  // null if `linked_` is borrowed
  const ptx::LinkedProgram& linked_;
  const std::string binary_;
  DeviceMemory& memory_;
  const Lowering lowering_;
  absl::flat_hash_map<const ptx::Symbol*, Address> addresses_;
  std::vector<ProgramVariable> variables_;
  absl::flat_hash_map<Address, std::unique_ptr<LoadedKernel>> kernels_;
  absl::flat_hash_map<std::string, LoadedKernel*> kernels_by_name_;
};

// The bits of a literal as a value of the type.
uint64_t LiteralBits(const ptx::Operand& literal, ptx::Type type);

}  // namespace cudacheck::engine
