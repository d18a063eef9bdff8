// What both devices read from a kernel's PTX before it runs.
#pragma once

#include <span>

#include "operations/kernel_info.h"
#include "ptx/module.h"

namespace cudacheck {

// Lays the parameters out, and follows their uses through calls into `modules`.
KernelInfo DescribeKernel(const ptx::Function& kernel, std::span<const ptx::Module> modules);

}  // namespace cudacheck
