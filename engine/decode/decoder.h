// Decodes a kernel and all that it may call.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "engine/code/kernel_code.h"
#include "engine/program.h"

namespace cudacheck::engine {

// Never fails: what is not supported becomes an op that reports a gap if it is reached.
std::unique_ptr<KernelCode> DecodeKernel(LinkedProgram& program, const Symbol& kernel);

// What the functions of one kernel share while they are decoded.
class Decoder {
 public:
  explicit Decoder(KernelCode& kernel) : kernel_(kernel) {}

  void DecodeFrom(const Symbol& entry);

  KernelCode& kernel() { return kernel_; }
  // The code is filled in later.
  const FunctionCode* Callee(const Symbol& symbol);
  void AllowIndirectCalls();

  Slot ConstantSlot(uint64_t value, Width width);
  Slot ConstantSlot(const Row<uint32_t>& row);
  Slot InputSlot(LaunchInput input);
  uint32_t RootIndex(const PointerRoot& root);
  // Empty if there are too many.
  std::optional<uint32_t> SharedAddressOf(const ptx::Variable& variable);

 private:
  void Decode(FunctionCode& function);

  KernelCode& kernel_;
  std::map<const ptx::Function*, FunctionCode*> functions_;
  std::map<std::pair<uint64_t, Width>, Slot> constants_;
  std::map<const ptx::Variable*, uint32_t> shared_slots_;
  bool indirect_calls_ = false;
};

}  // namespace cudacheck::engine
