// The memory that the race check's records lie in.
#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include "base/mutex.h"
#include "base/range.h"

namespace cudacheck::engine {

// Fresh memory for arenas, which lasts as long as this. Once they have taken much, it comes in huge
// pages: workers that all touch small ones for the first time mostly wait for the system's locks.
// Thread-safe. Its lock is a leaf.
class PieceSupply {
 public:
  struct alignas(64) Piece : std::array<std::byte, 32 << 10> {};

  Piece& Take();

 private:
  static constexpr size_t kSlabBytes = 2 << 20, kPiecesOfSlab = kSlabBytes / sizeof(Piece);
  struct alignas(kSlabBytes) Slab : std::array<Piece, kPiecesOfSlab> {};

  Mutex mutex_;
  std::vector<std::unique_ptr<Piece>> singles_ ABSL_GUARDED_BY(mutex_);
  std::vector<std::unique_ptr<Slab>> slabs_ ABSL_GUARDED_BY(mutex_);
  size_t left_in_slab_ ABSL_GUARDED_BY(mutex_) = 0;
};

// Hands out memory that is all taken back at once.
class ShadowArena {
 public:
  explicit ShadowArena(PieceSupply& supply) : supply_(supply) {}

  template <typename T>
  T* Allocate(size_t count = 1) {
    if (size_t(end_ - next_) < count * sizeof(T)) TakePiece();
    // Fresh memory is mostly not in any cache, and a lock that is taken next would wait for it.
    for (size_t done = 0; done < count * sizeof(T); done += 64)
      __builtin_prefetch(reinterpret_cast<const void*>(AddressOf(next_) + kAhead + done), 1);
    return reinterpret_cast<T*>(std::exchange(next_, next_ + count * sizeof(T)));
  }
  void Rewind() {
    taken_ = 0;
    next_ = end_ = nullptr;
  }

 private:
  static constexpr size_t kAhead = 1024;

  void TakePiece();

  std::byte *next_ = nullptr, *end_ = nullptr;
  size_t taken_ = 0;
  std::vector<PieceSupply::Piece*> pieces_;
  PieceSupply& supply_;
};

}  // namespace cudacheck::engine
