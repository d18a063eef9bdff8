#include <exception>

#include "cli/build_hook.h"
#include "cli/ctest_hook.h"
#include "cli/refusal.h"
#include "cli/subcommands.h"

using namespace cudacheck::cli;

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() > 2 && words[0] == kWrapToolWord)
    WrapTool(words[1], {words.begin() + 2, words.end()});
  if (words.size() > 2 && words[0] == kStartTestWord)
    StartTest(words[1], {words.begin() + 2, words.end()});
  const std::optional<CommandLine> arguments = ParseArguments(words);
  return arguments ? arguments->subcommand(*arguments) : 0;
} catch (const std::exception& error) {
  Say(error.what());
  return cudacheck::kIncompleteStatus;
}
