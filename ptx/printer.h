// A Module to PTX text.
#pragma once

#include <string>

#include "ptx/module.h"

namespace cudacheck::ptx {

// Parsing the text gives the module back.
std::string Print(const Module& module);

// These add to `out`. A statement ends with its newline.
void Append(std::string& out, const Operand& operand);
void Append(std::string& out, const Statement& statement);
// All that precedes the body's brace or the declaration's semicolon.
void AppendSignature(std::string& out, const Function& function);

}  // namespace cudacheck::ptx
