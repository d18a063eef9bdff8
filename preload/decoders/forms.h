// What rows are made of. A decoder is a function from a call's arguments to its Operation. A form
// makes a hook of it, by taking off the arguments that many calls share: a stream, or a graph's
// node. A row gives the hook the signature that CUDA's header declares, so that the compiler checks
// one against the other.
#pragma once

#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "preload/hooked_call.h"
#include "preload/x86_64/abi.h"

namespace cudacheck {

template <typename Signature, auto kHook>
struct Entrance;

// A hook gets the arguments by reference: what it changes in them is forwarded.
template <typename Result, typename... Values, auto kHook>
struct Entrance<Result(Values...), kHook> {
  static Result Enter(Values... values) {
    const Binding& binding = *entered_binding;
    auto* original = reinterpret_cast<Result (*)(Values...)>(binding.entry.original);
    const Address caller = AddressOf(__builtin_return_address(0));
    if (!HookedCall::IsChecked(binding, caller)) return original(values...);
    HookedCall call(binding, caller);
    if constexpr (std::is_enum_v<Result>) {
      const auto forward = [&] { return static_cast<cudaError_t>(original(values...)); };
      call.set_forward(forward);
      return static_cast<Result>(kHook(call, values...));
    } else {
      // The result is no status, so the hook has to call the original itself.
      return kHook(call, original, values...);
    }
  }
};

// For a function that some toolkits' headers lack.
template <typename Signature, auto kHook>
HookRow RowAs(std::string_view names) {
  return {names, reinterpret_cast<void*>(&Entrance<Signature, kHook>::Enter)};
}

template <typename Decoded, typename... Values>
auto StatusFunctionLike(Decoded (*)(Values...)) -> cudaError_t (*)(Values...);
// The signature of a call whose arguments are just those of its decoder.
template <auto kDecode>
using CallOf = std::remove_pointer_t<decltype(StatusFunctionLike(kDecode))>;

#define CUDACHECK_ROW(name, ...) RowAs<decltype(::name), __VA_ARGS__>(#name)

inline Operation InStream(Operation operation, cudaStream_t stream) {
  operation.stream = stream;
  operation.synchronous = false;
  return operation;
}

inline Operation Malformed() { return {.malformed = cudaErrorInvalidValue}; }

template <auto kDecode>
inline constexpr auto kCall =
    [](HookedCall& call, auto&... values) { return call.Run(kDecode(values...)); };

// The decoder gives a vector of operations. None stands for arguments that describe no batch.
template <auto kDecode>
inline constexpr auto kBatch = [](HookedCall& call, auto&... values) {
  std::vector<Operation> operations = kDecode(values...);
  return operations.empty() ? call.Run(Malformed()) : call.Run(operations);
};

// The last argument is a stream.
template <auto kDecode>
inline constexpr auto kAsyncCall = [](HookedCall& call, auto&... values) {
  const auto all = std::tie(values...);
  return [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
    return call.Run(InStream(kDecode(std::get<kIndex>(all)...), std::get<sizeof...(kIndex)>(all)));
  }
  (std::make_index_sequence<sizeof...(values) - 1>());
};

inline Operation AsNode(Operation operation, const NodeEdit& edit) {
  operation.edit = edit;
  return operation;
}

template <auto kDecode>
inline constexpr auto kAddNode = [](HookedCall& call, cudaGraphNode_t* result, cudaGraph_t graph,
                                    const cudaGraphNode_t* after, size_t count, auto&... values) {
  return call.Run(AsNode(kDecode(values...), {.kind = NodeEdit::Kind::kAdd,
                                              .graph = graph,
                                              .result = result,
                                              .dependencies = after,
                                              .dependency_count = count}));
};

template <auto kDecode>
inline constexpr auto kSetNode = [](HookedCall& call, cudaGraphNode_t node, auto&... values) {
  return call.Run(AsNode(kDecode(values...), {NodeEdit::Kind::kSet, node}));
};

template <auto kDecode>
inline constexpr auto kSetExecutableNode = [](HookedCall& call, cudaGraphExec_t executable,
                                              cudaGraphNode_t node, auto&... values) {
  return call.Run(AsNode(kDecode(values...), {NodeEdit::Kind::kSetInExecutable, node, executable}));
};

// It fits any function that gives a status, since it only passes the words on.
using AnySignature = cudaError_t(Word, Word, Word, Word, Word, Word, StackWords);

inline constexpr auto kQuery = [](HookedCall& call, auto&... values) {
  return call.Query(Arguments(values...));
};
inline constexpr auto kUndecoded = [](HookedCall& call, auto&...) {
  return call.Run({Undecoded{}});
};

template <typename Signature, auto kHook>
cudaError_t HookAs(HookedCall& call, const Arguments& arguments) {
  auto values = arguments.As<Signature>();
  return std::apply([&](auto&... value) { return kHook(call, value...); }, values);
}

// For a function whose signature CUDA 13 has changed. Both hooks are made by HookAs.
template <auto kBefore13, auto kSince13>
inline constexpr auto kByVersion = [](HookedCall& call, auto&... words) {
  return (call.runtime_version() < 13000 ? kBefore13 : kSince13)(call, Arguments(words...));
};

}  // namespace cudacheck
