// What happens to a function between lowering and running. Decoder::Decode has the order.
#pragma once

#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "engine/decode/ir.h"

namespace cudacheck::engine {

class Builder;

// Drops unreachable blocks and sorts the rest: a loop is contiguous, and otherwise a block follows
// its predecessors.
void OrderBlocks(Body& body);

// The positions between which a value is live. Op number n reads at 2n and writes at 2n + 1.
struct LiveRange {
  uint32_t first = ~0u, last = 0;
  bool live_at_entry = false;
  bool interrupted = false;  // other lanes may run in between, so it cannot use a scratch slot
};
std::vector<LiveRange> LiveRangesOf(Body& body);

// Marks the values from which an operand that `is_goal` accepts is computed.
std::vector<bool> ValuesReaching(Body& body,
                                 absl::FunctionRef<bool(const VirtualOp&, int slot)> is_goal);
// Whether the instruction must run even if no other reads its result.
bool HasEffect(Body& body, const VirtualOp& instruction);

// Gives a first value to registers that may be read before they are written.
void InitialiseRegisters(Builder& builder);
void CountUses(Body& body);
void PropagateCopies(Body& body);
// Finds the accesses that synchronise, and the read-modify-writes.
void ClassifyAccesses(Body& body, const FunctionCode& function, KernelCode& kernel);
// Adds the tags that say where each pointer came from.
void TrackPointers(Builder& builder);
// Makes a register undefined where it is used before it has been written.
void FollowUnwrittenRegisters(Builder& builder);
void RemoveDeadCode(Body& body);
// Makes one op of those that widen an index, scale it and add it to a pointer.
void FuseAddresses(Builder& builder);
void HoistLaunchInvariants(Body& body, FunctionCode& kernel_entry);
// Gives the values slots and writes the final ops. False if the registers do not fit a frame.
bool EmitOps(Body& body, FunctionCode& function, KernelCode& kernel);

// For the race check, once all functions are decoded: numbers the accesses, and finds the shared
// variables that are not the user's.
void ListSites(KernelCode& kernel);
// Finds out what may happen to shared memory between one barrier and the next.
void FindSharedUses(KernelCode& kernel);

}  // namespace cudacheck::engine
