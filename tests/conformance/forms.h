// The instruction forms that are compared with a GPU, their inputs and their kernels.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace cudacheck::conformance {

struct Form {
  std::string code;                // reads registers a, b, c and e; writes r
  std::vector<std::string> types;  // of r, then of the inputs; "n" is a small count
};

inline constexpr uint32_t kCases = 320, kInputsPerCase = 4;

std::vector<Form> AllForms();
uint32_t BitsOf(const std::string& type);

// Every pair of 16 edge values for the first two inputs, then pseudo-random ones.
std::vector<uint64_t> InputsOf(const Form& form);

// A module whose kernel `form(inputs, results)` does one case in each of kCases threads.
std::string ModuleOf(const Form& form);

}  // namespace cudacheck::conformance
