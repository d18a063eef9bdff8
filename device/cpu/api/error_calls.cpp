// The last error, and the names of errors.
#include "device/cpu/api/api.h"

namespace cudacheck::cpu::cudart {
namespace {

cudaError_t PeekAtLastError() {
  ApiScope scope(Needs::kNothing);
  if (scope.refusal() != cudaSuccess) return scope.refusal();
  return LastError() != cudaSuccess ? LastError() : scope.runtime().StickyError();
}

cudaError_t GetLastError() {
  cudaError_t status = PeekAtLastError();
  LastError() = cudaSuccess;
  return status;
}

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
