// Makes bounds travel beside a function's pointers, and marks the accesses that need a check.
#pragma once

#include "device/gpu/instrument/code.h"
#include "device/gpu/instrument/function_entry.h"
#include "device/gpu/instrument/function_plan.h"

namespace cudacheck::gpu {

// A result that comes with its Bounds.
void WidenResult(ptx::Variable& result);

// Adds the function's body to the builder.
void CarryBounds(const FunctionPlan& plan, FunctionEntry& entry, InstrumentedModule& module,
                 Builder& builder);

}  // namespace cudacheck::gpu
