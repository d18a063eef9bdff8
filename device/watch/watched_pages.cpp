#include "device/watch/watched_pages.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "base/assertion.h"
#include "base/pages.h"

namespace cudacheck {
namespace {

int ProtectionFor(Denial denial) {
  if (denial == Denial::kEverything) return PROT_NONE;
  return denial == Denial::kWrites ? PROT_READ : PROT_READ | PROT_WRITE;
}

}  // namespace

WatchedPages::WatchedPages(Range allocation, Range own)
    : allocation_(allocation),
      pages_(PagesWithin(
          {own.begin, std::min(own.end(), PagesAround(allocation).end()) - own.begin})) {
  CHECK(own.Contains(allocation));
}

void WatchedPages::NoteChange(Range bytes) {
  if (changed_.size == 0) changed_.begin = bytes.begin;
  const Address begin = std::min(changed_.begin, bytes.begin);
  changed_ = PagesAround({begin, std::max(changed_.end(), bytes.end()) - begin});
}

void WatchedPages::Count(const HostVisibleUse& bytes, int change) {
  const auto count = [&](Range range, int Users::*kind) {
    NoteChange(range);
    // The rest of the first and of the last page belongs to nobody, so it goes with the byte beside
    // it.
    if (range.begin == allocation_.begin && pages_.begin < range.begin)
      range = {pages_.begin, range.end() - pages_.begin};
    if (range.end() == allocation_.end())
      range.size = std::max(pages_.end(), range.end()) - range.begin;
    users_.Update(range, [&](Users& users) { users.*kind += change; });
  };
  for (const Range range : bytes.read) count(range, &Users::readers);
  for (const Range range : bytes.written) count(range, &Users::writers);
}

StepFunction<Denial> WatchedPages::WantedOn(Range pages) const {
  StepFunction<Denial> wanted;
  for (const Denial denial : {Denial::kWrites, Denial::kEverything}) {
    Address from = pages.begin;  // where the run of bytes that call for the denial begins
    const auto end_run = [&](Address to) {
      const Address first = RoundUp(from, getpagesize());
      if (first >= PageOf(to)) return;
      wanted.Update({first, PageOf(to) - first}, [&](Denial& value) { value = denial; });
    };
    users_.ForEach(pages, [&](Range part, Users users) {
      if (users.writers != 0 || (users.readers != 0 && denial == Denial::kWrites)) return;
      end_run(part.begin);
      from = part.end();
    });
    end_run(pages.end());
  }
  return wanted;
}

bool WatchedPages::Protect(Range pages, Denial denial) {
  if (mprotect(PointerTo(pages.begin), pages.size, ProtectionFor(denial)) == 0) {
    denials_.Update(pages, [&](Denial& value) { value = denial; });
    return true;
  }
  // This needs no new mapping.
  mprotect(PointerTo(pages_.begin), pages_.size, ProtectionFor(Denial::kNothing));
  denials_ = {};
  return false;
}

bool WatchedPages::Apply(size_t most_mappings) {
  const Range pages = std::exchange(changed_, {});
  std::vector<std::pair<Range, Denial>> changes;
  WantedOn(pages).ForEach(pages, [&](Range part, Denial wanted) {
    bool differs = false;
    denials_.ForEach(part, [&](Range, Denial present) { differs |= present != wanted; });
    if (differs) changes.emplace_back(part, wanted);
  });
  bool complete = true;
  for (const auto& [part, wanted] : changes) {
    const Denial denial = mappings() < most_mappings ? wanted : Denial::kNothing;
    if (!Protect(part, denial)) return false;
    complete &= denial == wanted;
  }
  return complete;
}

void WatchedPages::Waive(Address address) {
  NoteChange({address, 1});
  Protect(PagesAround({address, 1}), Denial::kNothing);
}

}  // namespace cudacheck
