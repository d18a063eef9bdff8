// The last error, and the names of errors.
#include "device/cpu/api/api.h"

namespace cudacheck::cpu::cudart {
namespace {

cudaError_t PeekAtLastError() { return LastError(); }

// This clears a sticky error too, until the next call repeats it.
cudaError_t GetLastError() { return std::exchange(LastError(), cudaSuccess); }

}  // namespace

std::vector<ApiRow> ErrorCalls() {
  return {
      BareRow("cudaGetLastError", GetLastError),
      BareRow("cudaPeekAtLastError", PeekAtLastError),
      {"cudaGetErrorName"},
      {"cudaGetErrorString"},
  };
}

}  // namespace cudacheck::cpu::cudart
