// usage: random_order SEED [STEP...]
// Prints the seed's program and the oracle's verdict as JSON, and then runs the program. The steps
// that are listed are left out, unless others need them.
#include <cstdio>
#include <cstdlib>
#include <set>

#include "executor.h"
#include "generator.h"
#include "oracle.h"

namespace random_order {
namespace {

// Stream-ordered memory must be allocated and then set, and a graph must be instantiated.
bool IsNeeded(const std::vector<Step>& steps, size_t index) {
  return steps[index].kind == Kind::kAllocate || steps[index].kind == Kind::kFree ||
         steps[index].kind == Kind::kInstantiate ||
         (index > 0 && steps[index - 1].kind == Kind::kAllocate);
}

void LeaveOut(const std::set<size_t>& unwanted, Program& program) {
  std::vector<Step> kept;
  for (size_t index = 0; index < program.steps.size(); ++index) {
    if (unwanted.count(index) == 0 || IsNeeded(program.steps, index))
      kept.push_back(program.steps[index]);
  }
  program.steps = kept;
}

void PrintVerdict(const Program& program) {
  Oracle oracle;
  const char* separator = "";
  std::printf("{\"steps\": [");
  for (const Step& step : program.steps) {
    oracle.Take(step, program.graphs);
    std::printf("%s\n \"%s\"", separator, Describe(step, program).c_str());
    separator = ",";
  }
  separator = "";
  std::printf("],\n\"races\": [");
  for (const Race& race : oracle.races()) {
    std::printf(
        "%s\n {\"check\": \"%s\", \"step\": %d, \"earlier\": [%d, %d], \"later\": [%d, %d], "
        "\"stream\": %d, \"buffer\": %d, \"promised\": %s}",
        separator, race.on_host ? "missing-sync" : "stream-race", race.step, race.earlier.site,
        race.earlier.run, race.later.site, race.later.run, race.later_stream, race.buffer,
        race.promised ? "true" : "false");
    separator = ",";
  }
  std::printf("],\n\"ordered_conflicts\": %d, \"concurrent_pairs\": %d}\n",
              oracle.ordered_conflicts(), oracle.concurrent_pairs());
  std::fflush(stdout);
}

}  // namespace
}  // namespace random_order

int main(int count, char** words) {
  if (count < 2) {
    std::fputs("usage: random_order SEED [STEP...]\n", stderr);
    return 2;
  }
  random_order::Program program = random_order::Generate(std::strtoul(words[1], nullptr, 10));
  std::set<size_t> unwanted;
  for (int word = 2; word < count; ++word) unwanted.insert(std::strtoul(words[word], nullptr, 10));
  random_order::LeaveOut(unwanted, program);
  random_order::PrintVerdict(program);
  random_order::Execute(program);
}
