// Threads that do not keep in step, or never finish: data-race, barrier-divergence, deadlock and
// kernel-abort.
#pragma once

#include <optional>

#include "analyzer/allocation.h"
#include "analyzer/finding.h"

namespace cudacheck {

Finding Judge(const DataRace& race, const std::optional<Allocation>& allocation);
Finding Judge(const BarrierDivergence& divergence);
Finding Judge(const KernelAbort& abort);
Finding Judge(const AbsentBlock& absent);
Finding Judge(const DivisionByZero& division);
Gap ExplainBudget(const KernelAbort& abort);

}  // namespace cudacheck
