// Mutants that change a stream get this one, which waits for nothing.
#pragma once

inline cudaStream_t StrayStream() {
  static cudaStream_t stream = nullptr;
  if (stream == nullptr) cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  return stream;
}
