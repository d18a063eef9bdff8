#include "cli/debugger.h"

#include "cli/outputs.h"
#include "cli/refusal.h"
#include "report/reporter.h"

namespace cudacheck::cli {
namespace {

constexpr std::string_view kScript =
#include "stop_at_errors.gdb.inc"
    ;
static_assert(kBreakSignal == SIGURG, "the script names this signal");

}  // namespace

Job InDebugger(Job job, const Scratch& scratch) {
  const std::string gdb = FindProgram("gdb");
  if (gdb.empty()) throw Refusal("--gdb needs gdb, which is not on the PATH");
  WriteFile(scratch / "stop_at_errors.gdb", kScript);
  job.command.insert(job.command.begin(),
                     {gdb, "-quiet", "-x", scratch / "stop_at_errors.gdb", "-ex", "run", "--args"});
  // gdb and its shell stay unchecked; the script hands the library to the program alone.
  job.environment["CUDACHECK_GDB_PRELOAD"] = job.environment.extract("LD_PRELOAD").mapped();
  job.timeout = {};
  return job;
}

}  // namespace cudacheck::cli
