// Makes a program's CUDA calls. A call that fails ends the process with status 2.
#pragma once

#include "program.h"

namespace random_order {

void Execute(const Program& program);

}  // namespace random_order
