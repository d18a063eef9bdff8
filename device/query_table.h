// A device's answers to the calls that are no operations: those that ask, configure, or make and
// destroy handles.
#pragma once

#include <climits>
#include <initializer_list>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "base/assertion.h"
#include "device/call.h"

namespace cudacheck {

template <typename State>
struct QueryRow {
  std::string_view name;
  cudaError_t (*answer)(State&, const Call&, const Arguments&) = nullptr;
  int since = 0, before = INT_MAX;  // toolkit versions

  QueryRow Since(int version) const { return {name, answer, version, before}; }
  QueryRow Before(int version) const { return {name, answer, since, version}; }
};

// Calls `kHandler(state, arguments...)`, with the call after the state if the handler takes that.
// The compiler checks the handler's parameters against those of `Signature`.
template <typename Signature, auto kHandler, typename State>
cudaError_t AnswerAs(State& state, const Call& call, const Arguments& arguments) {
  return std::apply(
      [&]<typename... Values>(Values... values) {
        if constexpr (std::is_invocable_v<decltype(kHandler), State&, const Call&, Values...>) {
          return kHandler(state, call, values...);
        } else {
          return kHandler(state, values...);
        }
      },
      arguments.As<Signature>());
}

template <typename State>
class QueryTable {
 public:
  explicit QueryTable(std::initializer_list<std::vector<QueryRow<State>>> families) {
    for (const std::vector<QueryRow<State>>& rows : families) {
      for (const QueryRow<State>& row : rows) rows_[row.name].push_back(row);
    }
  }

  // Answers `name` as `other` is answered in that version of the toolkit.
  void AddAlias(std::string_view name, std::string_view other, int version) {
    const QueryRow<State>* row = Find(other, version);
    CHECK(row != nullptr);
    const QueryRow<State> alias{name, row->answer};
    rows_[name].push_back(alias);
  }

  bool Has(std::string_view name) const { return rows_.contains(name); }
  // Null if no row fits.
  const QueryRow<State>* Find(const EntryPoint& entry) const {
    return Find(entry.name, entry.library->RuntimeVersion());
  }

 private:
  const QueryRow<State>* Find(std::string_view name, int version) const {
    const auto named = rows_.find(name);
    if (named == rows_.end()) return nullptr;
    for (const QueryRow<State>& row : named->second) {
      if (version >= row.since && version < row.before) return &row;
    }
    return nullptr;
  }

  absl::flat_hash_map<std::string_view, std::vector<QueryRow<State>>> rows_;
};

}  // namespace cudacheck
