#include "engine/run/shadow_arena.h"

#include "base/address_space.h"

namespace cudacheck::engine {

PieceSupply::Piece& PieceSupply::Take() {
  const MutexLock lock(mutex_);
  if (singles_.size() < kPiecesOfSlab)
    return *singles_.emplace_back(std::make_unique_for_overwrite<Piece>());
  if (left_in_slab_ == 0) {
    slabs_.push_back(std::make_unique_for_overwrite<Slab>());
    PreferHugePages({AddressOf(slabs_.back().get()), kSlabBytes});
    left_in_slab_ = kPiecesOfSlab;
  }
  return (*slabs_.back())[kPiecesOfSlab - left_in_slab_--];
}

[[gnu::noinline]] void ShadowArena::TakePiece() {
  if (taken_ == pieces_.size()) pieces_.push_back(&supply_.Take());
  PieceSupply::Piece& piece = *pieces_[taken_++];
  next_ = piece.data();
  end_ = next_ + piece.size();
}

}  // namespace cudacheck::engine
