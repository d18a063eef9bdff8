#include "device/cpu/api/api.h"

#include <map>

namespace cudacheck::cpu::cudart {
namespace {

constinit Runtime* installed = nullptr;

using Table = std::multimap<std::string_view, ApiRow>;

Table* BuildTable() {
  auto* table = new Table;
  for (auto family : {CaptureCalls, CopyCalls, DeviceCalls, ErrorCalls, EventCalls, FunctionCalls,
                      GraphCalls, GraphLaunchCalls, GraphNodeCalls, LaunchCalls, ManagedCalls,
                      MemoryCalls, PoolCalls, StreamCalls}) {
    for (const ApiRow& row : family()) table->emplace(row.name, row);
  }
  return table;
}

}  // namespace

void InstallRuntime(Runtime* runtime) { installed = runtime; }

ApiScope::ApiScope(Needs needs) : runtime_(*installed), lock_(runtime_.mutex) {
  if (needs == Needs::kNothing) return;
  refusal_ = Executor::InHostFunction() ? cudaErrorNotPermitted : runtime_.StickyError();
  if (refusal_ == cudaSuccess && needs == Needs::kNoCapture) {
    refusal_ = runtime_.streams.CheckUnsafeCall();
  }
}

cudaError_t& LastError() {
  static constinit thread_local cudaError_t last = cudaSuccess;
  return last;
}

cudaError_t RememberError(cudaError_t status) {
  if (status != cudaSuccess && status != cudaErrorNotReady) LastError() = status;
  return status;
}

int ToolkitVersion() { return Call::Current()->entry().library->RuntimeVersion(); }

void* FindImplementation(const EntryPoint& entry) {
  static const Table* const table = BuildTable();
  int version = entry.library->RuntimeVersion();
  for (auto [at, end] = table->equal_range(entry.name); at != end; ++at) {
    const ApiRow& row = at->second;
    if (version < row.since || version >= row.before) continue;
    return row.function != nullptr ? row.function : entry.original;
  }
  return nullptr;
}

}  // namespace cudacheck::cpu::cudart
