// Operands and constant expressions, for the parser.
#pragma once

#include "ptx/module.h"
#include "ptx/scanner.h"

namespace cudacheck::ptx {

// In a call, parentheses make a list; elsewhere they group an expression.
Operand ParseOperand(Scanner& scanner, bool in_call);

// One element of an initialiser.
Operand ParseInitialValue(Scanner& scanner);

}  // namespace cudacheck::ptx
