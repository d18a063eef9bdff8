// What both devices read from a kernel's PTX before it runs.
#pragma once

#include "operations/kernel_info.h"
#include "ptx/linker.h"

namespace cudacheck {

// Lays the parameters out, and follows their uses through calls.
KernelInfo DescribeKernel(const ptx::Symbol& symbol);

// For a variable in global or constant memory.
MemoryKind KindOf(const ptx::Variable& variable);

}  // namespace cudacheck
