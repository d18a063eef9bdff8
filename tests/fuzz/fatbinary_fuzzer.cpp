#include "ptx/fatbinary.h"
#include "tests/fuzz/fuzz.h"

using namespace cudacheck;

void Fuzz(std::string_view input) {
  const auto bytes = std::as_bytes(std::span(input));
  const auto fatbinaries = ptx::ReadFatbinaries(bytes);
  if (!fatbinaries.ok()) return;
  for (const auto& entries : *fatbinaries) {
    for (const ptx::FatbinaryEntry& entry : entries) {
      Require(entry.payload.data() >= bytes.data() &&
                  entry.payload.data() + entry.payload.size() <= bytes.data() + bytes.size(),
              "a payload lies inside the input");
      ptx::Unpack(entry).IgnoreError();
    }
    ptx::PtxInMachineCode(entries, 90, ptx::PtxChoice::kNearest);
  }
}
