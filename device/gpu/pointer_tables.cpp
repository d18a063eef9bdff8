#include "device/gpu/pointer_tables.h"

#include <algorithm>
#include <chrono>

namespace cudacheck::gpu {

void PointerTables::Read(const Operation& operation, Routine& routine) {
  constexpr uint64_t kCallsRead = 8, kLargestBatch = 1 << 20;
  // A kernel in the stream may be waiting for this very thread.
  constexpr std::chrono::seconds kLongestWait(2);
  if (std::ranges::none_of(routine.operands, &Operand::has_table)) return;
  {
    const MutexLock lock(mutex_);
    if (++calls_[operation.call.stack] > kCallsRead) return;
  }
  const RelaxedCapture relaxed(driver_);
  if (!DrainsWithin(driver_, operation.stream, kLongestWait)) return;
  for (Operand& operand : routine.operands) {
    if (!operand.has_table || operand.empty() || operand.batch > kLargestBatch ||
        !AskAbout(driver_, operand.pointer)) {
      continue;
    }
    operand.members.resize(operand.batch);
    if (driver_.copy(AddressOf(operand.members.data()), operand.pointer,
                     operand.batch * sizeof(Address), operation.stream) != CUDA_SUCCESS ||
        driver_.synchronize_stream(operation.stream) != CUDA_SUCCESS) {
      operand.members.clear();
    }
  }
}

}  // namespace cudacheck::gpu
