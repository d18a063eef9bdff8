// How the command gives up: main prints the cause and exits with kIncompleteStatus.
#pragma once

#include <cstdio>
#include <stdexcept>
#include <string>

#include "absl/status/statusor.h"

namespace cudacheck::cli {

struct Refusal : std::runtime_error {
  using runtime_error::runtime_error;
};

inline void OrRefuse(const absl::Status& status) {
  if (!status.ok()) throw Refusal(std::string(status.message()));
}

template <typename T>
T OrRefuse(absl::StatusOr<T> value) {
  OrRefuse(value.status());
  return *std::move(value);
}

// For work that goes on after a refusal: gives its cause, or "" if there was none.
template <typename Action>
std::string CauseOfRefusal(Action action) {
  try {
    action();
    return "";
  } catch (const Refusal& refusal) {
    return refusal.what();
  }
}

// One line on stderr.
inline void Say(const std::string& text) { std::fprintf(stderr, "cudacheck: %s\n", text.c_str()); }

}  // namespace cudacheck::cli
