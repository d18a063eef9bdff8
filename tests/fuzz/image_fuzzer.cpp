// What a program hands to the driver, and the script in which its kernel is then looked for.
#include "ptx/embedded_source.h"
#include "ptx/images.h"
#include "ptx/parser.h"
#include "tests/fuzz/fuzz.h"

using namespace cudacheck;

void Fuzz(std::string_view input) {
  ptx::ReadDeviceCode({&input, 1}, 90, ptx::PtxChoice::kNearest).IgnoreError();

  ptx::Module module =
      ptx::Parse(".version 8.0 .entry k() { .loc 1 7 0\n ret; } .file 1 \"/gone/k.cu\"").value();
  ptx::MovePositionsToSource(module, "script.py", input);
  Require(module.files.size() == 1 || input.find("__global__") != input.npos,
          "lines move only to a text that has a kernel");
}
