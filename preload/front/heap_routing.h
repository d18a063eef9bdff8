// Decides whose heap serves malloc and its kin. While a thread is inside the checker it is the
// checker's own, whoever asks: libstdc++, elfutils, the C library or the real CUDA driver. So an
// overrun in the program's heap finds neither their data nor their locks.
#pragma once

namespace cudacheck::front {

// Opens the checker's own heap, unless the program has an allocator other than glibc's. Such a one
// has ways to free a block that do not pass here.
void OpenOwnHeap();
void SetExhaustionHandler(void (*handler)());

// These are Front's.
bool ExchangeInside(bool inside);
bool ExchangeApart(bool apart);
bool HeapIsBypassed();

}  // namespace cudacheck::front
