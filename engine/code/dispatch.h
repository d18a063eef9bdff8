// Picks the best compiled form of a handler for this processor, and sets its rounding mode.
// No other file of the engine has x86-64 instructions; addresses.h assumes its 47-bit addresses.
//
// Handlers are plain C++, with loops over the lanes that the compiler can vectorise. Each is
// compiled once for each set of vector instructions. A class for each set has the few operations
// that the compiler does not find by itself.
#pragma once

#include <array>
#include <bit>
#include <cfenv>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

#include "engine/code/op.h"

namespace cudacheck::engine {

// The host has no mode for ties away from zero, which PTX asks for only in conversions.
inline int HostModeOf(Rounding rounding) {
  constexpr std::array kModes{FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD, FE_TONEAREST};
  return kModes[int(rounding)];
}

// In a loop that waits. It leaves the core to its other hardware thread.
inline void PauseCore() {
#if defined(__x86_64__)
  _mm_pause();
#endif
}

using WordPair = std::array<uint64_t, 2>;

// Gives what the 16 aligned bytes held.
#if defined(__x86_64__)
[[gnu::target("cx16"), gnu::noinline]]
#endif
inline WordPair
CompareAndSwapPair(void* place, WordPair expected, WordPair wanted) {
  __extension__ using Bits = unsigned __int128;
  return std::bit_cast<WordPair>(__sync_val_compare_and_swap(
      static_cast<Bits*>(place), std::bit_cast<Bits>(expected), std::bit_cast<Bits>(wanted)));
}

enum class VectorSet : uint8_t { kPortable, kAvx2 };

struct PortableVectors {
  template <auto Body, typename Result, typename... Arguments>
  [[gnu::noinline]] static Result Run(Arguments... arguments) {
    return Body(arguments...);
  }

  // The lanes whose flag is all ones. Those of the others are zero.
  static LaneMask MaskOf(const Row<uint32_t>& flags) {
    LaneMask mask = 0;
    for (int lane = 0; lane < kLanes; ++lane) mask |= flags[lane] & kLaneBits[lane];
    return mask;
  }
  // Gives each lane the value of its source, which counts modulo 32.
  static void Permute(Row<uint32_t>& to, const Row<uint32_t>& from, const Row<uint32_t>& sources) {
    for (int lane = 0; lane < kLanes; ++lane) to[lane] = from[sources[lane] % kLanes];
  }
};

// `Body` as a function of its own that may use these vectors, with all that it calls inlined.
template <typename Vectors, auto Body>
inline constexpr decltype(Body) kCompiledFor = Vectors::template Run<Body>;

#if defined(__x86_64__)

#define CUDACHECK_AVX2 gnu::target("avx2,fma,bmi,bmi2,lzcnt,popcnt")

struct Avx2Vectors {
  template <auto Body, typename Result, typename... Arguments>
  [[CUDACHECK_AVX2, gnu::flatten, gnu::noinline]] static Result Run(Arguments... arguments) {
    return Body(arguments...);
  }

  [[CUDACHECK_AVX2]] static LaneMask MaskOf(const Row<uint32_t>& flags) {
    const auto* parts = reinterpret_cast<const __m256*>(flags.data());
    LaneMask mask = 0;
#pragma GCC unroll 4
    for (int part = 0; part < 4; ++part)
      mask |= LaneMask(_mm256_movemask_ps(parts[part])) << 8 * part;
    return mask;
  }
  [[CUDACHECK_AVX2]] static void Permute(Row<uint32_t>& to, const Row<uint32_t>& from,
                                         const Row<uint32_t>& sources) {
    const auto* values = reinterpret_cast<const __m256*>(from.data());
#pragma GCC unroll 4
    for (int part = 0; part < 4; ++part) {
      const __m256i source = reinterpret_cast<const __m256i*>(sources.data())[part];
      // A blend goes by the top bit, and bits 3 and 4 of a source say which part has it.
      const __m256 is_odd = _mm256_castsi256_ps(_mm256_slli_epi32(source, 28));
      const __m256 is_upper = _mm256_castsi256_ps(_mm256_slli_epi32(source, 27));
      const __m256 lower = _mm256_blendv_ps(_mm256_permutevar8x32_ps(values[0], source),
                                            _mm256_permutevar8x32_ps(values[1], source), is_odd);
      const __m256 upper = _mm256_blendv_ps(_mm256_permutevar8x32_ps(values[2], source),
                                            _mm256_permutevar8x32_ps(values[3], source), is_odd);
      reinterpret_cast<__m256*>(to.data())[part] = _mm256_blendv_ps(lower, upper, is_upper);
    }
  }
};

#undef CUDACHECK_AVX2

// Every processor with BMI2 has LZCNT, which not all compilers can ask for.
inline VectorSet WidestVectorSet() {
  __builtin_cpu_init();
  const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                        __builtin_cpu_supports("bmi2");
  return has_avx2 ? VectorSet::kAvx2 : VectorSet::kPortable;
}

// fesetround would set the x87 unit's mode too, which takes far longer than the arithmetic.
inline void SetRounding(Rounding rounding) {
  constexpr int kShift = 3;  // from the x87 control word, whose bits the FE_ names are
  __builtin_ia32_ldmxcsr((__builtin_ia32_stmxcsr() & ~(FE_TOWARDZERO << kShift)) |
                         HostModeOf(rounding) << kShift);
}

#else

using Avx2Vectors = PortableVectors;

inline VectorSet WidestVectorSet() { return VectorSet::kPortable; }
inline void SetRounding(Rounding rounding) { std::fesetround(HostModeOf(rounding)); }

#endif

// Tests lower it to run the other handlers, before they load a kernel.
inline VectorSet vector_set = WidestVectorSet();

template <auto Body>
decltype(Body) Vectorised() {
  return vector_set == VectorSet::kAvx2 ? kCompiledFor<Avx2Vectors, Body> : Body;
}

// For a class whose function template Run takes the class of the vectors.
template <typename Body>
auto Vectorised() {
  if (vector_set == VectorSet::kAvx2)
    return kCompiledFor<Avx2Vectors, Body::template Run<Avx2Vectors>>;
  return Body::template Run<PortableVectors>;
}

// The lanes for which test(lane) holds.
template <typename Vectors, typename Test>
[[gnu::always_inline]] inline LaneMask LanesWhere(Test test) {
  Row<uint32_t> flags;
#pragma GCC unroll 4
  for (int lane = 0; lane < kLanes; ++lane) flags[lane] = -uint32_t(test(lane));
  return Vectors::MaskOf(flags);
}

}  // namespace cudacheck::engine
