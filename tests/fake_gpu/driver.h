// What the files of the fake libcuda.so.1 share.
#pragma once

#include <cuda.h>

#include "tests/fake_gpu/card.h"

namespace cudacheck::fake_gpu {

using DriverBody = std::function<void(Card&)>;

// A call that needs no context.
inline CUresult Anywhere(const DriverBody& body) { return static_cast<CUresult>(Card::Call(body)); }

}  // namespace cudacheck::fake_gpu
