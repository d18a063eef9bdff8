// The page protection of one managed or pinned allocation, as pending work needs it.
#pragma once

#include <cstddef>
#include <cstdint>

#include "device/watch/step_function.h"
#include "operations/pending_watch.h"

namespace cudacheck {

// What the host may not do with a page.
enum class Denial : uint8_t { kNothing, kWrites, kEverything };

// A page is protected only against what would be wrong for every allocated byte on it: against
// everything if work writes all those bytes, and against writes if it uses them all. So no legal
// access faults, be it a system call's or that of a thread which blocks signals. Not thread-safe.
class WatchedPages {
 public:
  // As in SyncWatch::Track.
  WatchedPages(Range allocation, Range own);

  const Range& allocation() const { return allocation_; }
  bool Covers(Address address) const { return pages_.Contains(address); }
  Denial DenialAt(Address address) const { return denials_.At(address); }
  // How many of the process's mappings the protection takes, at most.
  size_t mappings() const { return denials_.steps(); }

  // The bytes lie inside the allocation. `change` is 1 for new work, -1 for retired work.
  void Count(const HostVisibleUse& bytes, int change);
  // Brings the protection in line with the counts. False if pages stay open for lack of mappings.
  bool Apply(size_t most_mappings);
  // Opens a page until the next Apply.
  void Waive(Address address);

 private:
  struct Users {
    int readers = 0, writers = 0;
    bool operator==(const Users&) const = default;
  };

  void NoteChange(Range bytes);
  StepFunction<Denial> WantedOn(Range pages) const;
  // False if the process is out of mappings. The whole allocation is then open.
  bool Protect(Range pages, Denial denial);

  const Range allocation_, pages_;
  StepFunction<Users> users_;
  StepFunction<Denial> denials_;
  Range changed_;  // the pages that the next Apply has to look at
};

}  // namespace cudacheck
