// What all workers share during one launch.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <span>
#include <vector>

#include "engine/code/kernel_code.h"
#include "engine/code/tag.h"
#include "engine/run/block_schedule.h"
#include "engine/run/fault_log.h"
#include "engine/run/footprint.h"
#include "engine/run/parking.h"
#include "engine/run/printed_text.h"
#include "engine/run/progress.h"
#include "engine/run/services.h"
#include "engine/run/stall_detector.h"

namespace cudacheck::engine {

inline Dim3 Unflatten(uint64_t index, Dim3 size) {
  if (index < size.x) return {uint32_t(index), 0, 0};
  const uint64_t rest = index / size.x;
  return {uint32_t(index % size.x), uint32_t(rest % size.y), uint32_t(rest / size.y)};
}

class LaunchState {
 public:
  // `workspace` is the grid barrier's memory in a cooperative launch, else 0.
  LaunchState(Services& services, const KernelCode& code, const Launch& given,
              std::span<const std::byte> parameters, Address workspace);

  // Takes the launch's notes out of the objects, so that another can run. Unpark puts them back.
  void Leave();
  void Unpark();

  // Abandons the blocks that have not finished.
  void Stop() { stopped_ = true; }
  bool stopped() const { return stopped_.load(std::memory_order_relaxed); }
  // Starts no cluster after this turn's. Those before it run, so the first fault stays the same.
  void EndWith(uint64_t turn) { last_turn_ = std::min(last_turn_.load(), turn); }
  uint64_t last_turn() const { return last_turn_.load(std::memory_order_relaxed); }
  bool cut_short() const {
    return stopped() || last_turn() < clusters - 1 || schedule.HandedOut() < turns;
  }
  // Counts the cost of blocks that have ended. Once that shows the launch to be a long one, its
  // telling blocks are pulled ahead, so that a fault at an edge of the grid is met early.
  void Spend(Cost spent);
  // See BlockSchedule::SearchBelow.
  bool SearchBelowFaults();

  // The kinds of access that the kernel might make to the object, as bits.
  uint8_t UsesOf(const MemoryObject& object) const {
    return code.unrooted_uses | shifted_uses_ | object.launch.uses;
  }
  bool KeepsApartIn(const MemoryObject& object) const {
    return object.launch.kept_apart_in == serial;
  }
  // For an access whose object may be another than its pointer began in.
  void NoteUse(const MemoryObject& object, AccessKind kind) {
    if ((UsesOf(object) & UseBit(kind)) == 0) [[unlikely]]
      has_left_reach.store(true, std::memory_order_relaxed);
  }
  Tag ParameterTag(uint64_t offset) const;
  // A block of the cluster that has this turn. Turns count up to `turns`.
  uint64_t BlockAt(uint64_t turn, uint32_t rank) const;
  // The reverse of that, except in a rehearsal.
  uint64_t TurnOf(uint64_t block) const;
  Dim3 GridOfTurns() const;
  // By the launch's clusters, whether or not their blocks run together.
  bool InOneCluster(uint64_t block, uint64_t other) const;

  Services& services;
  const EngineSettings& settings;
  DeviceMemory& memory;
  const EngineLimits& limits;
  DeviceHeap& heap;
  const KernelCode& code;
  const KernelTraits& traits;
  const Launch config;
  const uint64_t serial;
  const uint64_t blocks;
  const uint32_t threads_per_block, warps_per_block;
  const uint64_t resident_blocks;  // the most that any GPU would run at the same time
  const bool cooperative;
  const Dim3 together;  // the blocks that run as one Cluster
  const uint64_t clusters = blocks / together.Volume();
  // Whether blocks may reach the shared memory of others.
  const bool distributes_shared = code.maps_shared && clusters != blocks;
  uint64_t turns = clusters;  // fewer in a rehearsal

  std::vector<Row<uint32_t>> inputs;  // Bank::kLaunch
  MemoryObject parameters;

  FaultLog faults;
  std::vector<KernelFault> reported_faults;  // under the log's lock
  LaunchRaces races;
  FootprintRecorder footprint;
  PrintedText printed;
  Progress progress;
  StallDetector stalls;
  Parking parking;
  std::atomic<bool> polls_host_memory = false, has_left_reach = false;
  uint64_t rehearsed_ops = 0, rehearsal_clock = 0;  // a rehearsal has one worker
  alignas(64) BlockSchedule schedule{clusters};
  std::atomic<Cost> cost = 0;
  std::atomic<uint64_t> extra_clusters = 0;  // running beyond one for each worker

 private:
  void FindPointers();
  void Enter();
  std::vector<MemoryObject*> ObjectsWorthProof() const;
  Tag TagOf(const PointerRoot& root) const;
  uint64_t ValueOf(const LaunchInput& input, Address workspace) const;

  alignas(64) std::atomic<bool> stopped_ = false;
  std::atomic<uint64_t> last_turn_ = clusters - 1;
  std::vector<uint64_t> sample_;
  std::vector<std::byte> parameter_bytes_;
  std::vector<PointerSource> words_;  // of the parameters
  std::vector<PointerSource> variables_;
  uint8_t shifted_uses_ = 0;  // through arguments that point outside all objects
};

}  // namespace cudacheck::engine
