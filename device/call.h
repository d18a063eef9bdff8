// The program's pending call, as a device sees it.
#pragma once

#include <cuda_runtime_api.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <tuple>
#include <type_traits>

#include "absl/functional/function_ref.h"
#include "operations/library.h"

namespace cudacheck {

// One intercepted function of one library. It lives as long as the process.
struct EntryPoint {
  std::string_view name;           // the symbol without _ptsz or _ptds
  bool per_thread_stream = false;  // it had such a suffix: stream 0 is the thread's own
  void* original = nullptr;
  const Library* library = nullptr;
  bool is_of_driver = false;

  cudaStream_t Resolve(cudaStream_t stream) const {
    if (stream != nullptr) return stream;
    return per_thread_stream ? cudaStreamPerThread : cudaStreamLegacy;
  }
};

// Calls the original with the program's arguments. A CUresult travels as a cudaError_t, since their
// numbers agree where it matters.
using Forward = absl::FunctionRef<cudaError_t()>;

struct Call {
  const EntryPoint& entry;
  Forward forward;
};

// The arguments of a call whose signature is known only later, one in each word.
class Arguments {
 public:
  template <typename... Values>
  explicit Arguments(const Values&... values) {
    static_assert((0 + ... + WordsOf<Values>()) <= kMostWords);
    [[maybe_unused]] size_t next = 0;
    ((std::memcpy(&words_[next], &values, kBytes<Values>), next += WordsOf<Values>()), ...);
  }

  // As a tuple of the parameters of `Signature`, a function type.
  template <typename Signature>
  auto As() const {
    return Unpack(static_cast<Signature*>(nullptr));
  }

 private:
  static constexpr size_t kMostWords = 18;

  // Of one value. For a pointer that is its own size, not that of what it points to.
  template <typename Value>
  static constexpr size_t kBytes = sizeof(std::array<Value, 1>);

  template <typename Value>
  static constexpr size_t WordsOf() {
    return (kBytes<Value> + sizeof(uint64_t) - 1) / sizeof(uint64_t);
  }

  template <typename Result, typename... Values>
  std::tuple<Values...> Unpack(Result (*)(Values...)) const {
    // Wider values and floats do not travel in the registers that an untyped hook has read.
    static_assert(((WordsOf<Values>() == 1 && !std::is_floating_point_v<Values>)&&...));
    std::tuple<Values...> values;
    [[maybe_unused]] size_t next = 0;
    std::apply(
        [&](Values&... value) { (std::memcpy(&value, &words_[next++], kBytes<Values>), ...); },
        values);
    return values;
  }

  std::array<uint64_t, kMostWords> words_{};
};

}  // namespace cudacheck
